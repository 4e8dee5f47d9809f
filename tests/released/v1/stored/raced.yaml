benchmark: {name: sine, tasks: 1, iterations: 400, batch_size: 8, hidden: [4]}
configs: 4
seeds: 4
final_seeds: 1
sampler: random
racing: true
configs_in_flight: 1
snapshot_seconds: 0.02
resources: {cpu: 2}
learners:
  sgd: {lr: {choices: [0.02, 1e-6, 1e-7, 1e6]}}
