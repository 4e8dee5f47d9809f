# Real handwritten digits whose labels are permuted for each task.
# Create the data first: python examples/digits/make_data.py
benchmark:
  name: arrays
  path: digits.npz
  scenario: permute_labels
  tasks: 3
  iterations: 150
  batch_size: 64
  hidden: [48]
  scaling: overall  # one scale for all pixels, not one for each

configs: 10
seeds: 2
final_seeds: 5

learners:
  metabgd:
    lambda_in: {low: 0.1, high: 1.5, log: true}
    eta: {low: 10, high: 500, log: true}
    samples: 2
    antithetic: true
  bgd: {eta: {low: 10, high: 3000, log: true}, samples: 2, antithetic: true}
  adam: {lr: {low: 1e-4, high: 0.1, log: true}}
