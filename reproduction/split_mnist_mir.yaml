# Class-incremental Split MNIST with 1,000 examples of each task, as ContinualAI's baselines run MIR (Aljundi et al. 2019).
benchmark:
  name: mnist
  scenario: split_classes
  outputs: separate
  order: sorted
  iterations: 100
  batch_size: 10
  hidden: [400]
score: unadapted
learners:
  mir: {capacity: 500, lr: 0.05, replay_size: 10, candidates: 50}
  er: {capacity: 500, lr: 0.05, replay_size: 10}
