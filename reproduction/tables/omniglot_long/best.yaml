# The best config of each learner in omniglot_long. Run it like any other file.
format: 3
name: omniglot_long-best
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
final_seeds: 1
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
  metaella: {method: metaella, lambda_in: 15.0, inner_steps: 5, inner_reduction: mean, first_order: true, inner_clip: 0.235, mu: 0.00189, components: 10, dictionary_scale: 1.4, keep_weights: false, sigma_0: 0.0722, eta: 684.0, samples: 2, antithetic: true, outer_reduction: mean, clip: 0.22}
  metacog: {method: metacog, lambda_in: 30.9, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, gamma: 1.09e-05, weight_scale: 2.22, sigma_0: 0.0289, eta: 807.0, samples: 2, antithetic: true, outer_reduction: mean, clip: 0.5}
  metabgd: {method: metabgd, lambda_in: 0.146, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, sigma_0: 0.0634, eta: 25.8, samples: 2, antithetic: true, outer_reduction: mean, clip: 5.0}
  bgd: {method: bgd, sigma_0: 0.0469, eta: 92.6, samples: 2, antithetic: true, outer_reduction: mean, clip: 5.0}
  bgd_multihead: {method: bgd_multihead, sigma_0: 0.0418, eta: 106.0, samples: 2, antithetic: true, outer_reduction: mean, clip: 5.0}
