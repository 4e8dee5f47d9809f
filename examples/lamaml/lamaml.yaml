# La-MAML on a short Split MNIST, against ER and MIR with the same search budget, and against streaming LDA.
# docs/tutorial.md builds this file step by step. Running it executes the code in lamaml.py.
benchmark:
  name: mnist
  scenario: split_classes  # five tasks of two digits each
  outputs: separate        # class-incremental: one output for each of the ten digits
  iterations: 100          # steps on each task
  batch_size: 10
  hidden: [100, 100]
score: unadapted           # the field's usual score: no context batch at test time

configs: 8                 # configs to try for each learner
seeds: 2                   # validation seeds for each config
final_seeds: 5             # test seeds for each winner
configs_in_flight: 1       # one config at a time, so that the search repeats exactly

learners:
  er: &replay {capacity: 200, replay_size: 10, lr: {low: 0.01, high: 0.5, log: true}}
  mir: *replay
  slda: {}
  La-MAML:
    method: lamaml.py:LaMAML
    initial_rate: {low: 0.01, high: 0.5, log: true}
    rate_lr: {low: 0.01, high: 10, log: true}
