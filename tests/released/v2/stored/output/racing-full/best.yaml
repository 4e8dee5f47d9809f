# The best config of each learner in racing-full. Run it like any other file.
# metabgd: config 4, validation MSE 3.659
format: 2
name: racing-full-best
benchmark:
  name: sine
  tasks: 2
  iterations: 3
  batch_size: 8
  hidden: [4]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
  schedule: blocks
  context_size: null
configs: 5
seeds: 3
final_seeds: 2
score: adapted
sampler: tpe
racing: true
search_seed: 0
time_limit: null
configs_in_flight: 8
precision: float32
snapshot_seconds: 60.0
stall_seconds: 600.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  metabgd: {method: metabgd, inner_steps: 5, inner_reduction: mean, first_order: false, sigma_0: 0.0368604, eta: 5.05646,
    samples: 2, antithetic: false, outer_reduction: mean, clip: 10.0, lambda_in: 0.010953828946772977}
  adam: {method: adam, lr: 0.01, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: mean, clip: null}
