benchmark: {name: sine, tasks: 2, iterations: 3, batch_size: 8, hidden: [4]}
configs: 2
seeds: 2
final_seeds: 2
learners:
  metabgd: {lambda_in: {low: 0.01, high: 0.1, log: true}, samples: 2, reference: paper}
  bgd_multihead: {samples: 2}
