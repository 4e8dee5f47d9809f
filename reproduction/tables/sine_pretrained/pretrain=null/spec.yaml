format: 3
name: "sine_pretrained-pretrain=null"
benchmark:
  name: sine
  tasks: 5
  iterations: 200
  batch_size: 32
  hidden: [50, 50]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
  schedule: {recurring: 0.98}
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 20
seeds: 3
final_seeds: 10
searches: 1
score: online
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
  cmaml:
    method: cmaml
    lambda_in: {low: 0.003, high: 0.5, log: true}
    lr: {low: 0.001, high: 0.3, log: true}
    gamma: {low: 0.01, high: 10.0, log: true}
    inner_steps: 1
    inner_reduction: mean
    first_order: false
    inner_clip: null
    modulation: 1.0
    kept: 256
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
  adam:
    method: adam
    lr: {low: 0.001, high: 0.3, log: true}
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
provenance:
  sweep_id: c4e274a1069f
  profile: full
  loss: mse
  trivial_score: 5.166666666666667
  steps: 1000
  data: ""
  validation_data: ""
  data_notes: []
  benchmark_code: []
  results_version: 3
  versions: {python: 3.11.7, tacl-sweeps: 0.2.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: 7aef8740e1f2
  revisions:
    cmaml:
    - method: cmaml
      network: the benchmark's
      code: []
      version: 1
      traits: {uses_task_id: false, context_steps: 0, shuffled: false}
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
  revision: {cmaml: 0, adam: 0}
  environments:
    5c3cb4a63c40:
      tacl_code: 580a79461bf49f3c
      packages: {torch: 2.14.1, numpy: 2.4.6, llvmlite: 0.50.0}
      device: cpu
      threads: 1
      raw_form: 1d8fc6ceb1f94c63
  environment: {cmaml: 5c3cb4a63c40, adam: 5c3cb4a63c40}
  benchmark_files: {}
  benchmark_saved_code: {}
  written_files: []
  added_values: {}
  added_benchmark_values: {}
  no_change_score: null
  chosen_metric: null
  majority_accuracy: null
  search_stream:
    steps: 1000
    tasks: 5
    baseline: 5.166666666666667
    code: []
