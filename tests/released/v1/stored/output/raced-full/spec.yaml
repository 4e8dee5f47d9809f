format: 1
name: raced
benchmark:
  name: sine
  tasks: 1
  iterations: 400
  batch_size: 8
  hidden: [4]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
configs: 4
seeds: 4
final_seeds: 1
sampler: random
racing: true
configs_in_flight: 1
snapshot_seconds: 0.02
storage_path: null
resources: {cpu: 2.0, gpu: 0.0}
learners:
  sgd:
    method: sgd
    lr:
      choices: [0.02, 1e-06, 1e-07, 1000000.0]
    outer_reduction: mean
    clip: null
provenance:
  sweep_id: 96d8bcd40b00
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 400
  data: ''
  data_notes: []
  benchmark_code: []
  learner_code:
    sgd: []
  results_version: 1
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2,
    pyarrow: 26.0.1}
  commit: null
