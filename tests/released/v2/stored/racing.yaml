benchmark: {name: sine, tasks: 2, iterations: 3, batch_size: 8, hidden: [4]}
configs: 5
seeds: 3
final_seeds: 2
racing: true
learners:
  metabgd: {lambda_in: {low: 0.01, high: 0.1, log: true}, samples: 2, reference: paper}
  adam: {lr: 0.01}
