format: 2
name: stopped
benchmark:
  name: sine
  tasks: 2
  iterations: 3000
  batch_size: 8
  hidden: [4]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
  schedule: blocks
  context_size: null
configs: 40
seeds: 1
final_seeds: 1
score: adapted
sampler: grid
racing: false
search_seed: 0
time_limit: null
configs_in_flight: 4
precision: float32
snapshot_seconds: 0.01
stall_seconds: 600.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  maml+bgd+er:
    method: maml+bgd+er
    eta:
      choices: [0.5, 1.0]
    lambda_in: 0.0419985
    inner_steps: 1
    inner_reduction: mean
    first_order: false
    sigma_0: 0.0368604
    samples: 2
    antithetic: false
    capacity: 16
    replay_size: 4
    outer_reduction: mean
    clip: 10.0
provenance:
  sweep_id: 87645ddd40c9
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 6000
  data: ''
  data_notes: []
  benchmark_code: []
  learner_code:
    maml+bgd+er: []
  results_version: 2
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 
      5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: null
  validation_data: ''
  added_values: {}
  added_benchmark_values: {}
  revisions: {}
  revision: {}
