# The best config of each learner in split_mnist. Run it like any other file.
format: 3
name: split_mnist-best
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
  joint: {method: joint, lr: 0.03, outer_reduction: mean, clip: null}
  sgd: {method: sgd, lr: 0.03, outer_reduction: mean, clip: null}
  ER 200: {method: er, lr: 0.01, capacity: 200, replay_size: 10, outer_reduction: mean, clip: null}
  ER 500: {method: er, lr: 0.1, capacity: 500, replay_size: 10, outer_reduction: mean, clip: null}
  DER++ 200: {method: derpp, lr: 0.03, capacity: 200, replay_size: 128, alpha: 0.2, beta: 1.0, outer_reduction: mean, clip: null}
  DER++ 500: {method: derpp, lr: 0.03, capacity: 500, replay_size: 10, alpha: 1.0, beta: 0.5, outer_reduction: mean, clip: null}
  MIR 500: {method: mir, lr: 0.1, capacity: 500, replay_size: 10, candidates: 50, outer_reduction: mean, clip: null}
  slda: {method: slda, features: null, shrinkage: 10.0, bandwidth: 1.0, backbone: false}
  SLDA 2000: {method: slda, features: 2000, shrinkage: 10.0, bandwidth: 1.0, backbone: false}
