# Rotated MNIST as in Table 2 of Buzzega et al. 2020, with their hyperparameters.
benchmark: {name: mnist, scenario: rotate, tasks: 20, epochs: 1, batch_size: 128, hidden: [100, 100]}
score: unadapted
learners:
  joint: {lr: 0.2}
  sgd: {lr: 0.2}
  ER 200: {method: er, capacity: 200, lr: 0.2, replay_size: 128}
  ER 500: {method: er, capacity: 500, lr: 0.2, replay_size: 128}
  DER++ 200: {method: derpp, capacity: 200, lr: 0.1, alpha: 1, beta: 0.5, replay_size: 128}
  DER++ 500: {method: derpp, capacity: 500, lr: 0.2, alpha: 0.5, beta: 1, replay_size: 128}
