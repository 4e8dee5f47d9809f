format: 3
name: omniglot_table2
benchmark:
  name: omniglot
  tasks: 10
  characters: 20
  epochs: 200
  batch_size: 128
  channels: [40, 40]
  kernel: 5
  hidden: [300]
  init: glorot
  order: null
  schedule: blocks
  context_size: null
  pretrain: null
configs: 40
seeds: 10
final_seeds: 3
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
resources: {cpu: 1.0, gpu: 0.25}
learners:
  metabgd: {method: metabgd, lambda_in: 0.207496, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, sigma_0: 0.0341916, eta: 15.8603, samples: 10, antithetic: false, outer_reduction: mean, clip: 5.0}
  metacog: {method: metacog, lambda_in: 5.53639, inner_steps: 5, inner_reduction: sum, first_order: false, inner_clip: null, gamma: 3.04741e-06, weight_scale: 1.0, sigma_0: 0.0133221, eta: 80.0627, samples: 10, antithetic: false, outer_reduction: mean, clip: 5.0}
  metaella: {method: metaella, lambda_in: 0.346027, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, mu: 0.0124128, components: 10, dictionary_scale: 1.0, keep_weights: false, sigma_0: 0.0194483, eta: 24.7476, samples: 10, antithetic: false, outer_reduction: mean, clip: 5.0}
  bgd: {method: bgd, sigma_0: 0.0311284, eta: 16.2192, samples: 10, antithetic: false, outer_reduction: mean, clip: null}
  bgd_multihead: {method: bgd_multihead, sigma_0: 0.0311284, eta: 16.2192, samples: 10, antithetic: false, outer_reduction: mean, clip: null}
  adam: {method: adam, lr: 0.001, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: mean, clip: null}
provenance:
  sweep_id: 13c40d350800
  profile: full
  loss: cross_entropy
  trivial_score: 0.005
  steps: 4690
  data: 56d4a5e2e7318b6a
  validation_data: 5a417bafc41544f1
  data_notes: [Each of the 200 classes has 15 training examples.]
  benchmark_code: []
  results_version: 3
  versions: {python: 3.12.3, tacl-sweeps: 0.2.0, torch: 2.11.0, llvmlite: 0.50.0, numpy: 2.5.2, ray: not installed, optuna: 5.1.0, mlflow: not installed, pyarrow: 25.0.1}
  commit: 2ddbcb771434-dirty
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
    bgd_multihead:
    - method: bgd_multihead
      network: the benchmark's
      code: []
      version: 2
      traits: {uses_task_id: true, context_steps: 5, shuffled: false}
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
  revision: {metabgd: 0, metacog: 0, metaella: 0, bgd: 0, bgd_multihead: 0, adam: 0}
  environments:
    10aaeb825e13:
      tacl_code: 9cac2ce900a35bfd
      packages: {torch: 2.11.0, numpy: 2.5.2, llvmlite: 0.50.0}
      device: cuda
      threads: 1
      raw_form: 1d8fc6ceb1f94c63
  environment: {metabgd: 10aaeb825e13, metacog: 10aaeb825e13, metaella: 10aaeb825e13, bgd: 10aaeb825e13, bgd_multihead: 10aaeb825e13, adam: 10aaeb825e13}
  benchmark_files: {}
  benchmark_saved_code: {}
  written_files: []
  added_values: {}
  added_benchmark_values: {}
  no_change_score: null
  chosen_metric: null
  majority_accuracy: null
