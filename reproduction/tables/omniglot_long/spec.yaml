format: 3
name: omniglot_long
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
tune_on: whole_stream
configs: 40
seeds: 10
final_seeds: 1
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
  metaella: {method: metaella, lambda_in: 15.0, inner_steps: 5, inner_reduction: mean, first_order: true, inner_clip: 0.235, mu: 0.00189, components: 10, dictionary_scale: 1.4, keep_weights: false, sigma_0: 0.0722, eta: 684.0, samples: 2, antithetic: true, outer_reduction: mean, clip: 0.22}
  metacog: {method: metacog, lambda_in: 30.9, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, gamma: 1.09e-05, weight_scale: 2.22, sigma_0: 0.0289, eta: 807.0, samples: 2, antithetic: true, outer_reduction: mean, clip: 0.5}
  metabgd: {method: metabgd, lambda_in: 0.146, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, sigma_0: 0.0634, eta: 25.8, samples: 2, antithetic: true, outer_reduction: mean, clip: 5.0}
  bgd: {method: bgd, sigma_0: 0.0469, eta: 92.6, samples: 2, antithetic: true, outer_reduction: mean, clip: 5.0}
  bgd_multihead: {method: bgd_multihead, sigma_0: 0.0418, eta: 106.0, samples: 2, antithetic: true, outer_reduction: mean, clip: 5.0}
provenance:
  sweep_id: cbca3309ae0b
  profile: full
  loss: cross_entropy
  trivial_score: 0.005
  steps: 4690
  data: 56d4a5e2e7318b6a
  validation_data: 5a417bafc41544f1
  data_notes: [Each of the 200 classes has 15 training examples.]
  benchmark_code: []
  results_version: 3
  versions: {python: 3.11.7, tacl-sweeps: 0.2.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: 4d905aaa0627
  revisions:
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
  revision: {metaella: 0, metacog: 0, metabgd: 0, bgd: 0, bgd_multihead: 0}
  environments:
    5c3cb4a63c40:
      tacl_code: 580a79461bf49f3c
      packages: {torch: 2.14.1, numpy: 2.4.6, llvmlite: 0.50.0}
      device: cpu
      threads: 1
      raw_form: 1d8fc6ceb1f94c63
  environment: {metaella: 5c3cb4a63c40, metacog: 5c3cb4a63c40, metabgd: 5c3cb4a63c40, bgd: 5c3cb4a63c40, bgd_multihead: 5c3cb4a63c40}
  benchmark_files: {}
  benchmark_saved_code: {}
  written_files: []
  added_values: {}
  added_benchmark_values: {}
  no_change_score: null
  chosen_metric: null
  majority_accuracy: null
  search_stream: null
