benchmark: {name: sine, tasks: 2, iterations: 3000, batch_size: 8, hidden: [4]}
seeds: 1
final_seeds: 1
sampler: grid
snapshot_seconds: 0.01
learners:
  metabgd+er: {eta: {choices: [0.5, 1]}, samples: 2, inner_steps: 1, capacity: 16, replay_size: 4}
