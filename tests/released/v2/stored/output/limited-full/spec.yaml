format: 2
name: limited
benchmark:
  name: sine
  tasks: 2
  iterations: 5
  batch_size: 8
  hidden: [4]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
  schedule: blocks
  context_size: null
configs: 4
seeds: 3
final_seeds: 2
score: adapted
sampler: tpe
racing: false
search_seed: 0
time_limit: 1s
configs_in_flight: 4
precision: float32
snapshot_seconds: 60.0
stall_seconds: 600.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  maml+sgd:
    method: maml+sgd
    lr: {low: 0.001, high: 0.1, log: true}
    lambda_in: 0.05
    inner_steps: 1
    inner_reduction: mean
    first_order: false
    outer_reduction: mean
    clip: null
provenance:
  sweep_id: 606aa82a6fb8
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 10
  data: ''
  data_notes: []
  benchmark_code: []
  learner_code:
    maml+sgd: []
  results_version: 2
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 
      5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: null
  validation_data: ''
  added_values: {}
  added_benchmark_values: {}
  revisions: {}
  revision: {}
