format: 3
name: sine_table2
benchmark:
  name: sine
  tasks: 10
  iterations: 1000
  batch_size: 128
  hidden: [50, 50]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 40
seeds: 10
final_seeds: 10
searches: 1
score: adapted
metric: null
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
  metabgd: {method: metabgd, lambda_in: 0.0419985, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, sigma_0: 0.0368604, eta: 5.05646, samples: 10, antithetic: false, outer_reduction: mean, clip: 10.0}
  metacog: {method: metacog, lambda_in: 0.849212, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, gamma: 1.48236e-06, weight_scale: 1.0, sigma_0: 0.042686, eta: 38.6049, samples: 10, antithetic: false, outer_reduction: mean, clip: 10.0}
  metaella: {method: metaella, lambda_in: 0.0938662, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, mu: 0.0216156, components: 10, dictionary_scale: 1.0, keep_weights: false, sigma_0: 0.029839, eta: 42.6035, samples: 10, antithetic: false, outer_reduction: mean, clip: 10.0}
  bgd: {method: bgd, sigma_0: 0.024616, eta: 20.3049, samples: 10, antithetic: false, outer_reduction: mean, clip: null}
  adam: {method: adam, lr: 0.001, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: mean, clip: null}
provenance:
  sweep_id: bc7a742e237b
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 10000
  data: ""
  validation_data: ""
  data_notes: []
  benchmark_code: []
  results_version: 3
  versions: {python: 3.11.7, tacl-sweeps: 0.2.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: 7aef8740e1f2
  revisions:
    metabgd:
    - method: metabgd
      network: the benchmark's
      code: []
      version: 2
      traits: {uses_task_id: false, context_steps: 0, shuffled: false}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
    metacog:
    - method: metacog
      network: the benchmark's
      code: []
      version: 2
      traits: {uses_task_id: false, context_steps: 0, shuffled: false}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
    metaella:
    - method: metaella
      network: the benchmark's
      code: []
      version: 2
      traits: {uses_task_id: false, context_steps: 0, shuffled: false}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
    bgd:
    - method: bgd
      network: the benchmark's
      code: []
      version: 2
      traits: {uses_task_id: false, context_steps: 5, shuffled: false}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
    adam:
    - method: adam
      network: the benchmark's
      code: []
      version: 1
      traits: {uses_task_id: false, context_steps: 5, shuffled: false}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
  revision: {metabgd: 0, metacog: 0, metaella: 0, bgd: 0, adam: 0}
  environments:
    5c3cb4a63c40:
      tacl_code: 580a79461bf49f3c
      packages: {torch: 2.14.1, numpy: 2.4.6, llvmlite: 0.50.0}
      device: cpu
      threads: 1
      raw_form: 1d8fc6ceb1f94c63
  environment: {metabgd: 5c3cb4a63c40, metacog: 5c3cb4a63c40, metaella: 5c3cb4a63c40, bgd: 5c3cb4a63c40, adam: 5c3cb4a63c40}
  benchmark_files: {}
  benchmark_saved_code: {}
  written_files: []
  added_values: {}
  added_benchmark_values: {}
  no_change_score: null
  chosen_metric: null
  majority_accuracy: null
  search_stream: null
