format: 3
name: "sine_protocols-tune_on=whole_stream"
benchmark:
  name: sine
  tasks: 5
  iterations: 300
  batch_size: 32
  hidden: [50, 50]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 26
seeds: 10
final_seeds: 10
searches: 5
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
    sigma_0: {low: 0.005, high: 0.2, log: true}
    eta: {low: 0.5, high: 1000.0, log: true}
    lambda_in: {low: 0.003, high: 0.5, log: true}
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    samples: 4
    antithetic: false
    outer_reduction: mean
    clip: 10.0
  metacog:
    method: metacog
    sigma_0: {low: 0.005, high: 0.2, log: true}
    eta: {low: 0.5, high: 1000.0, log: true}
    lambda_in: {low: 0.05, high: 50.0, log: true}
    gamma: {low: 1e-08, high: 0.001, log: true}
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    weight_scale: 1.0
    samples: 4
    antithetic: false
    outer_reduction: mean
    clip: 10.0
  bgd:
    method: bgd
    sigma_0: {low: 0.005, high: 0.2, log: true}
    eta: {low: 0.5, high: 1000.0, log: true}
    clip:
      choices: [null, 10.0]
    samples: 4
    antithetic: false
    outer_reduction: mean
  er:
    method: er
    lr: {low: 0.001, high: 0.3, log: true}
    capacity: 500
    replay_size: 32
    outer_reduction: mean
    clip: null
provenance:
  sweep_id: 839fcda55628
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 1500
  data: ""
  validation_data: ""
  data_notes: []
  benchmark_code: []
  results_version: 3
  versions: {python: 3.11.7, tacl-sweeps: 0.2.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: 6615c3a66e6f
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
  revision: {metabgd: 0, metacog: 0, bgd: 0, er: 0}
  environments:
    50eef2b621c3:
      tacl_code: 673bcf0f70a1a169
      packages: {torch: 2.14.1, numpy: 2.4.6, llvmlite: 0.50.0}
      device: cpu
      threads: 1
      raw_form: 1d8fc6ceb1f94c63
  environment: {metabgd: 50eef2b621c3, metacog: 50eef2b621c3, bgd: 50eef2b621c3, er: 50eef2b621c3}
  benchmark_files: {}
  benchmark_saved_code: {}
  written_files: []
  added_values: {}
  added_benchmark_values: {}
  no_change_score: null
  chosen_metric: null
  majority_accuracy: null
  search_stream:
    steps: 1500
    tasks: 5
    baseline: 5.166666666666667
    code: []
