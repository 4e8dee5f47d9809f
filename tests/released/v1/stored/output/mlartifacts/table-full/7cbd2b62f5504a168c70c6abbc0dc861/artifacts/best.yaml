# The best config of each learner in table-full. Run it like any other file.
# adam: config 0, validation MSE 1.536
format: 1
name: table-full-best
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
  adam: {method: adam, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: mean, clip: null, lr: 
      0.006681188004287917}
