# La-MAML on a short Split MNIST, against ER and MIR with the same search budget, and against streaming LDA. The
# report draws its learned rates. Running this file executes the code in lamaml.py.
benchmark:
  name: mnist
  scenario: split_classes
  outputs: separate
  iterations: 100
  batch_size: 10
  hidden: [100, 100]
score: unadapted

configs: 8
seeds: 2
final_seeds: 5

learners:
  La-MAML:
    method: lamaml.py:LaMAML
    initial_rate: {low: 0.01, high: 0.5, log: true}
    rate_lr: {low: 0.01, high: 10, log: true}
  er: &replay {capacity: 200, replay_size: 10, lr: {low: 0.01, high: 0.5, log: true}}
  mir: *replay
  slda: {}
