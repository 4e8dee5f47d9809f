# The stream of sine_recurring.yaml, without and with pretraining on other curves. C-MAML is meant to have that (Caccia
# et al. 2020), and Adam shows what the other curves give to a learner that does not learn to adapt.
benchmark: {name: sine, tasks: 5, iterations: 200, batch_size: 32, schedule: {recurring: 0.98}}
vary:
  benchmark.pretrain: [null, {tasks: 200, iterations: 25}]
score: online
configs: 20
seeds: 3
racing: true
learners:
  cmaml:
    lambda_in: {low: 0.003, high: 0.5, log: true}
    lr: &lr {low: 0.001, high: 0.3, log: true}
    gamma: {low: 0.01, high: 10, log: true}
  adam: {lr: *lr}
