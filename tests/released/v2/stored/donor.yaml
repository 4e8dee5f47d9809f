benchmark: {name: sine, tasks: 2, iterations: 3, batch_size: 8, hidden: [4]}
configs: 2
seeds: 1
final_seeds: 1
learners:
  sgd: {lr: {low: 0.001, high: 0.1, log: true}}
