benchmark: {name: sine, tasks: 2, iterations: 5, batch_size: 8, hidden: [4]}
configs: 4
seeds: 3
final_seeds: 2
time_limit: 1s
learners:
  maml+sgd: {lr: {low: 0.001, high: 0.1, log: true}, inner_steps: 1}
