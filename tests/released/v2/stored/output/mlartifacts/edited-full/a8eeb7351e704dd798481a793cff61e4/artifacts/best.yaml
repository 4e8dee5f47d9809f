# The best config of each learner in edited-full. Run it like any other file.
# sgd: config 0, validation MSE 4.282
# mine: config 3, validation MSE 4.323
format: 2
name: edited-full-best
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
  schedule: blocks
  context_size: null
configs: 2
seeds: 1
final_seeds: 1
score: adapted
sampler: tpe
racing: false
search_seed: 0
time_limit: null
configs_in_flight: 4
precision: float32
snapshot_seconds: 60.0
stall_seconds: 600.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  sgd: {method: sgd, outer_reduction: mean, clip: null, lr: 0.047397428773630804}
  mine: {method: shrinking.py:Shrinking, lr: 0.009791574650741734}
  layered: {method: adam, network: net.py:Net, lr: 0.001, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: 
      mean, clip: null, widths: widths.txt}
