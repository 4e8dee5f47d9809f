# The best config of each learner in split_mnist_mir. Run it like any other file.
format: 3
name: split_mnist_mir-best
benchmark:
  name: mnist
  tasks: 5
  iterations: 100
  batch_size: 10
  hidden: [400]
  init: glorot
  scenario: split_classes
  outputs: separate
  order: sorted
  epochs: null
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
  mir: {method: mir, lr: 0.05, capacity: 500, replay_size: 10, candidates: 50, outer_reduction: mean, clip: null}
  er: {method: er, lr: 0.05, capacity: 500, replay_size: 10, outer_reduction: mean, clip: null}
