format: 2
name: script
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
  mine:
    method: __main__:OneStep+sgd
    lambda_in: {low: 0.01, high: 0.1, log: true}
    lr: 0.01
    outer_reduction: mean
    clip: null
provenance:
  sweep_id: a9dcc69ac70b
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 6
  data: ''
  data_notes: []
  benchmark_code: []
  learner_code:
    mine: [993bcc3f029269bd]
  results_version: 2
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 
      5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: null
  validation_data: ''
  added_values: {}
  added_benchmark_values: {}
  revisions: {}
  revision: {}
