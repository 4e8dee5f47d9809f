# Class-incremental Split MNIST as in Table 2 of Buzzega et al. 2020, with their hyperparameters. They have no
# MIR, which gets the values of ER, and no SLDA, which gets its defaults.
benchmark:
  name: mnist
  scenario: split_classes
  outputs: separate
  order: sorted
  epochs: 1
  batch_size: 10
  hidden: [100, 100]
score: unadapted
learners:
  joint: {lr: 0.03}
  sgd: {lr: 0.03}
  ER 200: {method: er, capacity: 200, lr: 0.01, replay_size: 10}
  ER 500: {method: er, capacity: 500, lr: 0.1, replay_size: 10}
  DER++ 200: {method: derpp, capacity: 200, lr: 0.03, alpha: 0.2, beta: 1, replay_size: 128}
  DER++ 500: {method: derpp, capacity: 500, lr: 0.03, alpha: 1, beta: 0.5, replay_size: 10}
  MIR 500: {method: mir, capacity: 500, lr: 0.1, replay_size: 10, candidates: 50}
  slda: {}
  SLDA 2000: {method: slda, features: 2000}
