# The best config of each learner in own-full. Run it like any other file.
# replay: config 0, validation MSE 4.252
format: 1
name: own-full-best
base_dir: /project
benchmark:
  name: sine
  tasks: 2
  iterations: 3
  batch_size: 8
  hidden: [4]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
configs: 2
seeds: 1
final_seeds: 1
sampler: tpe
racing: false
configs_in_flight: 4
snapshot_seconds: 60.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  replay: {method: replay.py:Replay, capacity: 200, lr: 0.02731669636234092}
