benchmark:
  name: table
  path: plants.csv
  target: species
  task: site
  categorical: [soil]
  iterations: 10
  batch_size: 4
  hidden: [6]
final_seeds: 1
learners:
  er: {lr: 0.3, capacity: 8, replay_size: 4}
  derpp: {lr: 0.2, capacity: 8, replay_size: 4}
  metabgd+er: {samples: 2, inner_steps: 2, sigma_0: 0.1, eta: 20, capacity: 8, replay_size: 4}
