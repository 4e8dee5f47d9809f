format: 3
name: split_mnist_tuned
benchmark:
  name: mnist
  tasks: 5
  iterations: 1000
  batch_size: 10
  hidden: [100, 100]
  init: glorot
  scenario: split_classes
  outputs: separate
  order: sorted
  epochs: 1.0
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 8
seeds: 1
final_seeds: 5
searches: 1
score: unadapted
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
  metabgd:
    method: metabgd
    sigma_0: {low: 0.01, high: 0.15, log: true}
    eta: {low: 0.1, high: 10.0, log: true}
    lambda_in: {low: 0.003, high: 0.5, log: true}
    inner_steps: 2
    inner_reduction: mean
    first_order: false
    inner_clip: null
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: 1.0
  metacog:
    method: metacog
    sigma_0: {low: 0.01, high: 0.15, log: true}
    eta: {low: 0.1, high: 10.0, log: true}
    lambda_in: {low: 0.1, high: 30.0, log: true}
    inner_steps: 2
    inner_reduction: sum
    first_order: false
    inner_clip: null
    gamma: 1e-05
    weight_scale: 1.0
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: 1.0
  metaella:
    method: metaella
    sigma_0: {low: 0.01, high: 0.15, log: true}
    eta: {low: 0.1, high: 10.0, log: true}
    lambda_in: {low: 0.003, high: 0.3, log: true}
    inner_steps: 2
    inner_reduction: mean
    first_order: false
    inner_clip: null
    mu: 0.01
    components: 4
    dictionary_scale: 2.0
    keep_weights: false
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: 1.0
  bgd:
    method: bgd
    sigma_0: {low: 0.01, high: 0.15, log: true}
    eta: {low: 0.1, high: 10.0, log: true}
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: null
provenance:
  sweep_id: c69377d1288d
  profile: full
  loss: cross_entropy
  trivial_score: 0.1
  steps: 5998
  data: 0671b924e7cb9c07
  validation_data: 80ae385e64a5027b
  data_notes:
  - "Training examples by class: 0: 5,923; 1: 6,742; 2: 5,958; 3: 6,131; 4: 5,842; 5: 5,421; 6: 5,918; 7: 6,265; 8: 5,851; 9: 5,949."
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
  revision: {metabgd: 0, metacog: 0, metaella: 0, bgd: 0}
  environments:
    ae36e27f8dd2:
      tacl_code: 580a79461bf49f3c
      packages: {torch: 2.14.1, numpy: 2.4.6, llvmlite: 0.50.0}
      device: cpu
      threads: 1
      raw_form: a843fece929eaca0
  environment: {metabgd: ae36e27f8dd2, metacog: ae36e27f8dd2, metaella: ae36e27f8dd2, bgd: ae36e27f8dd2}
  benchmark_files: {}
  benchmark_saved_code: {}
  written_files: []
  added_values: {}
  added_benchmark_values: {}
  no_change_score: null
  chosen_metric: null
  majority_accuracy: null
  search_stream:
    steps: 4998
    tasks: 5
    baseline: 0.1
    code: []
