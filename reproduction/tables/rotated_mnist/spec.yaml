format: 3
name: rotated_mnist
benchmark:
  name: mnist
  tasks: 20
  iterations: 1000
  batch_size: 128
  hidden: [100, 100]
  init: glorot
  scenario: rotate
  outputs: shared
  order: null
  epochs: 1.0
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 40
seeds: 10
final_seeds: 10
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
  joint: {method: joint, lr: 0.2, outer_reduction: mean, clip: null}
  sgd: {method: sgd, lr: 0.2, outer_reduction: mean, clip: null}
  ER 200: {method: er, lr: 0.2, capacity: 200, replay_size: 128, outer_reduction: mean, clip: null}
  ER 500: {method: er, lr: 0.2, capacity: 500, replay_size: 128, outer_reduction: mean, clip: null}
  DER++ 200: {method: derpp, lr: 0.1, capacity: 200, replay_size: 128, alpha: 1.0, beta: 0.5, outer_reduction: mean, clip: null}
  DER++ 500: {method: derpp, lr: 0.2, capacity: 500, replay_size: 128, alpha: 0.5, beta: 1.0, outer_reduction: mean, clip: null}
provenance:
  sweep_id: 45ae4ea5a8ef
  profile: full
  loss: cross_entropy
  trivial_score: 0.1
  steps: 9360
  data: 0671b924e7cb9c07
  validation_data: 80ae385e64a5027b
  data_notes:
  - "Training examples by class: 0: 5,923; 1: 6,742; 2: 5,958; 3: 6,131; 4: 5,842; 5: 5,421; 6: 5,918; 7: 6,265; 8: 5,851; 9: 5,949."
  benchmark_code: []
  results_version: 3
  versions: {python: 3.11.7, tacl-sweeps: 0.2.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: 2b572d824059
  revisions:
    joint:
    - method: joint
      network: the benchmark's
      code: []
      version: 1
      traits: {uses_task_id: false, context_steps: 5, shuffled: true}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
    sgd:
    - method: sgd
      network: the benchmark's
      code: []
      version: 1
      traits: {uses_task_id: false, context_steps: 5, shuffled: false}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
    ER 200:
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
    ER 500:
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
    DER++ 200:
    - method: derpp
      network: the benchmark's
      code: []
      version: 1
      traits: {uses_task_id: false, context_steps: 5, shuffled: false}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
    DER++ 500:
    - method: derpp
      network: the benchmark's
      code: []
      version: 1
      traits: {uses_task_id: false, context_steps: 5, shuffled: false}
      format: 3
      files: {}
      opened_files: {}
      saved_code: {}
      superseded: ""
  revision: {joint: 0, sgd: 0, ER 200: 0, ER 500: 0, DER++ 200: 0, DER++ 500: 0}
  environments:
    ae36e27f8dd2:
      tacl_code: 580a79461bf49f3c
      packages: {torch: 2.14.1, numpy: 2.4.6, llvmlite: 0.50.0}
      device: cpu
      threads: 1
      raw_form: a843fece929eaca0
  environment: {joint: ae36e27f8dd2, sgd: ae36e27f8dd2, ER 200: ae36e27f8dd2, ER 500: ae36e27f8dd2, DER++ 200: ae36e27f8dd2, DER++ 500: ae36e27f8dd2}
  benchmark_files: {}
  benchmark_saved_code: {}
  written_files: []
  added_values: {}
  added_benchmark_values: {}
  no_change_score: null
  chosen_metric: null
  majority_accuracy: null
  search_stream: null
