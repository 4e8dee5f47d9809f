# The best config of each learner in omniglot_table2. Run it like any other file.
format: 3
name: omniglot_table2-best
benchmark:
  name: omniglot
  tasks: 10
  characters: 20
  epochs: 200
  batch_size: 128
  channels: [40, 40]
  kernel: 5
  hidden: [300]
  init: glorot
  order: null
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 40
seeds: 10
final_seeds: 3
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
resources: {cpu: 1.0, gpu: 0.25}
learners:
  metabgd: {method: metabgd, lambda_in: 0.207496, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, sigma_0: 0.0341916, eta: 15.8603, samples: 10, antithetic: false, outer_reduction: mean, clip: 5.0}
  metacog: {method: metacog, lambda_in: 5.53639, inner_steps: 5, inner_reduction: sum, first_order: false, inner_clip: null, gamma: 3.04741e-06, weight_scale: 1.0, sigma_0: 0.0133221, eta: 80.0627, samples: 10, antithetic: false, outer_reduction: mean, clip: 5.0}
  metaella: {method: metaella, lambda_in: 0.346027, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, mu: 0.0124128, components: 10, dictionary_scale: 1.0, keep_weights: false, sigma_0: 0.0194483, eta: 24.7476, samples: 10, antithetic: false, outer_reduction: mean, clip: 5.0}
  bgd: {method: bgd, sigma_0: 0.0311284, eta: 16.2192, samples: 10, antithetic: false, outer_reduction: mean, clip: null}
  bgd_multihead: {method: bgd_multihead, sigma_0: 0.0311284, eta: 16.2192, samples: 10, antithetic: false, outer_reduction: mean, clip: null}
  adam: {method: adam, lr: 0.001, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: mean, clip: null}
