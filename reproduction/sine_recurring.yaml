# Five sine curves that recur, as in OSAKA (Caccia et al. 2020), scored online.
# Every learner that is tuned gets the same search budget.
benchmark: {name: sine, tasks: 5, iterations: 200, batch_size: 32, schedule: {recurring: 0.98}}
score: online
configs: 20
seeds: 3
racing: true
learners:
  metabgd:
    <<: &bgd {sigma_0: {low: 0.005, high: 0.2, log: true}, eta: {low: 0.5, high: 1000, log: true}, samples: 4}
    lambda_in: {low: 0.003, high: 0.5, log: true}
  metacog: {<<: *bgd, lambda_in: {low: 0.05, high: 50, log: true}}
  metaella: {<<: *bgd, lambda_in: {low: 0.003, high: 1, log: true}}
  bgd: {<<: *bgd, clip: {choices: [null, 10]}}
  cmaml:
    lambda_in: {low: 0.003, high: 0.5, log: true}
    lr: &lr {low: 0.001, high: 0.3, log: true}
    gamma: {low: 0.01, high: 10, log: true}
  adam: {lr: *lr}
  er: {lr: *lr}
  majority: {}
