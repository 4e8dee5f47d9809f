format: 3
name: mnist_table2
benchmark:
  name: mnist
  tasks: 5
  iterations: 1000
  batch_size: 128
  hidden: [300, 300]
  init: glorot
  scenario: permute_labels
  outputs: shared
  order: null
  epochs: null
  schedule: blocks
  context_size: null
  pretrain: null
configs: 6
seeds: 1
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
  metabgd: {method: metabgd, lambda_in: 0.45, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, sigma_0: 0.05, eta: 1.0, samples: 10, antithetic: false, outer_reduction: sum, clip: 1.0}
  metacog: {method: metacog, lambda_in: 10.0, inner_steps: 5, inner_reduction: sum, first_order: false, inner_clip: null, gamma: 1e-05, weight_scale: 1.0, sigma_0: 0.034, eta: 1.0, samples: 10, antithetic: false, outer_reduction: sum, clip: 1.0}
  metaella: {method: metaella, lambda_in: 0.4, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, mu: 0.01, components: 10, dictionary_scale: 1.0, keep_weights: false, sigma_0: 0.01, eta: 1.0, samples: 10, antithetic: false, outer_reduction: sum, clip: 1.0}
  metaella_tuned: {method: metaella, lambda_in: 0.0345, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, mu: 0.01, components: 10, dictionary_scale: 3.32, keep_weights: false, sigma_0: 0.0898, eta: 0.451, samples: 10, antithetic: false, outer_reduction: sum, clip: 1.0}
  bgd: {method: bgd, sigma_0: 0.06, eta: 1.0, samples: 10, antithetic: false, outer_reduction: sum, clip: null}
  adam: {method: adam, lr: 0.001, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: mean, clip: null}
  er:
    method: er
    lr: {low: 0.003, high: 0.5, log: true}
    capacity: 500
    replay_size: 128
    outer_reduction: mean
    clip: null
provenance:
  sweep_id: 4368d7819fc3
  profile: full
  loss: cross_entropy
  trivial_score: 0.1
  steps: 5000
  data: 0671b924e7cb9c07
  validation_data: 80ae385e64a5027b
  data_notes:
  - "Training examples by class: 0: 5,923; 1: 6,742; 2: 5,958; 3: 6,131; 4: 5,842; 5: 5,421; 6: 5,918; 7: 6,265; 8: 5,851; 9: 5,949."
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
    metaella_tuned:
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
    er:
    - method: er
      network: the benchmark's
      code: []
      version: 1
      traits: {uses_task_id: false, context_steps: 5, shuffled: false}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
  revision: {metabgd: 0, metacog: 0, metaella: 0, metaella_tuned: 0, bgd: 0, adam: 0, er: 0}
  environments:
    824c3a1f1c3c:
      tacl_code: 9cac2ce900a35bfd
      packages: {torch: 2.11.0, numpy: 2.5.2, llvmlite: 0.50.0}
      device: cuda
      threads: 1
      raw_form: a843fece929eaca0
  environment: {metabgd: 824c3a1f1c3c, metacog: 824c3a1f1c3c, metaella: 824c3a1f1c3c, metaella_tuned: 824c3a1f1c3c, bgd: 824c3a1f1c3c, adam: 824c3a1f1c3c, er: 824c3a1f1c3c}
  benchmark_files: {}
  benchmark_saved_code: {}
  written_files: []
  added_values: {}
  added_benchmark_values: {}
  no_change_score: null
  chosen_metric: null
  majority_accuracy: null
