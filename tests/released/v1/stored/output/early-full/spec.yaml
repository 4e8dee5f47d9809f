format: 1
name: space
benchmark:
  name: sine
  tasks: 2
  iterations: 2
  batch_size: 4
  hidden: [3]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
configs: 3
seeds: 3
final_seeds: 1
sampler: random
racing: true
configs_in_flight: 4
snapshot_seconds: 60.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  metabgd:
    method: metabgd
    eta: {low: 1.0, high: 3000.0, log: true}
    samples:
      choices: [1, 2]
    lambda_in: 0.0419985
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    sigma_0: 0.0368604
    antithetic: false
    outer_reduction: mean
    clip: 10.0
provenance:
  sweep_id: faf9fc94f69d
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 4
  data: ''
  data_notes: []
  benchmark_code: []
  learner_code:
    metabgd: []
  results_version: 1
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2,
    pyarrow: 26.0.1}
  commit: null
