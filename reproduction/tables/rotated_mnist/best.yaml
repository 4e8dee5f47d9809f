# The best config of each learner in rotated_mnist. Run it like any other file.
format: 3
name: rotated_mnist-best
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
