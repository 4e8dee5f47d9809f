format: 2
name: plants
base_dir: /project
benchmark:
  name: table
  path: plants.csv
  problem: null
  scenario: null
  tasks: null
  outputs: shared
  iterations: 10
  batch_size: 4
  hidden: [6]
  activation: relu
  init: glorot
  scaling: per_feature
  test_share: 0.2
  validation_share: 0.2
  tuning_share: 0.3
  order: null
  epochs: null
  inputs: numbers
  target: species
  task: site
  ignore: []
  categorical: [soil]
  missing: error
  decimal: null
  not_missing: []
  test_path: null
  split: null
  schedule: blocks
  context_size: null
configs: 40
seeds: 10
final_seeds: 1
score: adapted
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
  er: {method: er, lr: 0.3, capacity: 8, replay_size: 4, outer_reduction: mean, clip: null}
  derpp: {method: derpp, lr: 0.2, capacity: 8, replay_size: 4, alpha: 0.5, beta: 0.5, outer_reduction: mean, clip: null}
  maml+bgd+er: {method: maml+bgd+er, lambda_in: 0.05, inner_steps: 2, inner_reduction: mean, first_order: false, sigma_0: 
      0.1, eta: 20.0, samples: 2, antithetic: false, capacity: 8, replay_size: 4, outer_reduction: mean, clip: 5.0}
provenance:
  sweep_id: 170383012bb6
  profile: full
  loss: cross_entropy
  trivial_score: 0.3333333333333333
  steps: 20
  data: 83a79be5408bece9
  data_notes: ['Read as ascii, separated by commas.', 48 rows read., 'Features: height, soil (one-hot), ph.', '48 examples.
      Classification (inferred; `problem` sets it) into 3 classes: fern, moss, reed.', '2 tasks, in order of appearance: north,
      south.', 'Split: 32 for training, 8 for validation and 8 for the test.']
  benchmark_code: []
  learner_code:
    er: []
    derpp: []
    maml+bgd+er: []
  results_version: 2
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 
      5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: null
  validation_data: 01435a26d259880d
  added_values: {}
  added_benchmark_values: {}
  revisions: {}
  revision: {}
