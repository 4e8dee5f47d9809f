format: 1
name: own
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
  replay:
    method: replay.py:Replay
    lr: {low: 0.001, high: 0.1, log: true}
    capacity: 200
provenance:
  sweep_id: ffcb783a96c0
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 6
  data: ''
  data_notes: []
  benchmark_code: []
  learner_code:
    replay: [f5d8dbb77a4f5dd5]
  results_version: 1
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2,
    pyarrow: 26.0.1}
  commit: null
