format: 1
name: table
base_dir: /project
benchmark:
  name: table
  path: sites.csv
  problem: null
  scenario: null
  tasks: null
  outputs: shared
  iterations: 3
  batch_size: 4
  hidden: [4]
  activation: relu
  init: glorot
  scaling: per_feature
  test_share: 0.2
  validation_share: 0.2
  tuning_share: 0.3
  target: Höhe
  task: site
  ignore: []
  categorical: []
  missing: error
  decimal: null
configs: 2
seeds: 1
final_seeds: 1
sampler: tpe
racing: false
configs_in_flight: 4
snapshot_seconds: 60.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  adam:
    method: adam
    lr: {low: 0.001, high: 0.1, log: true}
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
provenance:
  sweep_id: 09630409b97f
  profile: full
  loss: mse
  trivial_score: 1.0
  steps: 6
  data: 146def6ec24abd7a
  data_notes: ['Read as windows-1252, separated by semicolons.', The header is row 2; what is above it is skipped., 
      Numbers are read with decimal commas., 'Features: Temperatur °C, wind.', 24 examples. Regression (inferred; 
      `problem` sets it); MSE is in units of the target's training variance., '2 tasks, in order of appearance: Zürich, Genève.']
  benchmark_code: []
  learner_code:
    adam: []
  results_version: 1
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, numpy: 2.4.6, ray: 2.61.0, optuna: 5.1.0, mlflow: 3.18.2,
    pyarrow: 26.0.1}
  commit: null
