format: 3
name: omniglot_tuning
benchmark:
  name: omniglot
  tasks: 10
  characters: 20
  epochs: 20
  batch_size: 48
  channels: [8, 16]
  kernel: 5
  hidden: [100]
  init: glorot
  order: null
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 36
seeds: 8
final_seeds: 5
searches: 1
score: adapted
metric: null
sampler: tpe
racing: true
search_seed: 0
time_limit: null
configs_in_flight: 8
precision: float32
snapshot_seconds: 60.0
stall_seconds: 600.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  metabgd:
    method: metabgd
    lambda_in: {low: 0.012, high: 0.2, log: true}
    sigma_0: {low: 0.015, high: 0.1, log: true}
    eta: {low: 15.0, high: 500.0, log: true}
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 5.0
    reference: paper
  metacog:
    method: metacog
    lambda_in: {low: 4.0, high: 60.0, log: true}
    sigma_0: {low: 0.0125, high: 0.09, log: true}
    eta: {low: 150.0, high: 8000.0, log: true}
    gamma: {low: 1e-06, high: 0.003, log: true}
    weight_scale: {low: 1.6, high: 3.6, log: false}
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 0.5
    reference: {lambda_in: 5.53639, inner_reduction: sum, gamma: 3.04741e-06, weight_scale: 1.0, sigma_0: 0.0133221, eta: 80.0627, clip: 5.0}
  metaella:
    method: metaella
    lambda_in: {low: 0.3, high: 30.0, log: true}
    sigma_0: {low: 0.02, high: 0.1, log: true}
    eta: {low: 350.0, high: 5500.0, log: true}
    mu: {low: 0.0001, high: 0.1, log: true}
    inner_clip: {low: 0.22, high: 0.35, log: false}
    inner_steps: 5
    inner_reduction: mean
    first_order: true
    components: 10
    dictionary_scale: 1.4
    keep_weights: false
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 0.22
    reference: {lambda_in: 0.346027, first_order: false, inner_clip: null, mu: 0.0124128, dictionary_scale: 1.0, sigma_0: 0.0194483, eta: 24.7476, clip: 5.0}
  bgd:
    method: bgd
    sigma_0: {low: 0.015, high: 0.1, log: true}
    eta: {low: 20.0, high: 750.0, log: true}
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 5.0
    reference: {sigma_0: 0.0311284, eta: 16.2192, clip: null}
  bgd_multihead:
    method: bgd_multihead
    sigma_0: {low: 0.015, high: 0.1, log: true}
    eta: {low: 20.0, high: 750.0, log: true}
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 5.0
    reference: {sigma_0: 0.0311284, eta: 16.2192, clip: null}
  adam:
    method: adam
    lr: {low: 0.0001, high: 0.03, log: true}
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
  er:
    method: er
    lr: {low: 0.01, high: 1.0, log: true}
    capacity: 500
    replay_size: 48
    outer_reduction: mean
    clip: null
provenance:
  sweep_id: 537413a7830f
  profile: full
  loss: cross_entropy
  trivial_score: 0.005
  steps: 1250
  data: 56d4a5e2e7318b6a
  validation_data: 5a417bafc41544f1
  data_notes: [Each of the 200 classes has 15 training examples.]
  benchmark_code: []
  results_version: 3
  versions: {python: 3.11.7, tacl-sweeps: 0.2.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: 0dbc6b40ee31 and 0dbc6b40ee31-dirty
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
  revision: {metabgd: 0, metacog: 0, metaella: 0, bgd: 0, bgd_multihead: 0, adam: 0, er: 0}
  environments:
    a1c8087cbc9d:
      tacl_code: 6d92d76772134393
      packages: {torch: 2.14.1, numpy: 2.4.6, llvmlite: 0.50.0}
      device: cpu
      threads: 1
      raw_form: 1d8fc6ceb1f94c63
  environment: {metabgd: a1c8087cbc9d, metacog: a1c8087cbc9d, metaella: a1c8087cbc9d, bgd: a1c8087cbc9d, bgd_multihead: a1c8087cbc9d, adam: a1c8087cbc9d, er: a1c8087cbc9d}
  benchmark_files: {}
  benchmark_saved_code: {}
  written_files: []
  added_values: {}
  added_benchmark_values: {}
  no_change_score: null
  chosen_metric: null
  majority_accuracy: null
  search_stream:
    steps: 1250
    tasks: 10
    baseline: 0.005
    code: []
