benchmark: {name: table, path: sites.csv, target: Höhe, task: site, iterations: 3, batch_size: 4, hidden: [4]}
configs: 2
seeds: 1
final_seeds: 1
learners:
  adam: {lr: {low: 0.001, high: 0.1, log: true}}
