format: 1
name: finished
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
seeds: 2
final_seeds: 2
sampler: tpe
racing: false
configs_in_flight: 4
snapshot_seconds: 60.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  metabgd:
    method: metabgd
    lambda_in: {low: 0.01, high: 0.1, log: true}
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    sigma_0: 0.0368604
    eta: 5.05646
    samples: 2
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    reference: paper
  bgd_multihead: {method: bgd_multihead, sigma_0: 0.024616, eta: 20.3049, samples: 2, antithetic: false, outer_reduction: 
      mean, clip: null}
provenance:
  sweep_id: bfe6b1311cd9
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 6
  data: ''
  data_notes: []
  benchmark_code: []
  learner_code:
    metabgd: []
    bgd_multihead: []
  results_version: 1
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2,
    pyarrow: 26.0.1}
  commit: null
