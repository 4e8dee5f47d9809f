# The best config of each learner in sine_table2. Run it like any other file.
format: 3
name: sine_table2-best
benchmark:
  name: sine
  tasks: 10
  iterations: 1000
  batch_size: 128
  hidden: [50, 50]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 40
seeds: 10
final_seeds: 10
searches: 1
score: adapted
metric: null
sampler: tpe
racing: false
search_seed: 0
time_limit: null
configs_in_flight: 4
precision: float32
snapshot_seconds: 60.0
stall_seconds: 600.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  metabgd: {method: metabgd, lambda_in: 0.0419985, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, sigma_0: 0.0368604, eta: 5.05646, samples: 10, antithetic: false, outer_reduction: mean, clip: 10.0}
  metacog: {method: metacog, lambda_in: 0.849212, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, gamma: 1.48236e-06, weight_scale: 1.0, sigma_0: 0.042686, eta: 38.6049, samples: 10, antithetic: false, outer_reduction: mean, clip: 10.0}
  metaella: {method: metaella, lambda_in: 0.0938662, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, mu: 0.0216156, components: 10, dictionary_scale: 1.0, keep_weights: false, sigma_0: 0.029839, eta: 42.6035, samples: 10, antithetic: false, outer_reduction: mean, clip: 10.0}
  bgd: {method: bgd, sigma_0: 0.024616, eta: 20.3049, samples: 10, antithetic: false, outer_reduction: mean, clip: null}
  adam: {method: adam, lr: 0.001, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: mean, clip: null}
