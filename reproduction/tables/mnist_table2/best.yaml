# The best config of each learner in mnist_table2. Run it like any other file.
# er: config 3, mean validation accuracy 0.5819 (n = 1)
format: 3
name: mnist_table2-best
benchmark:
  name: mnist
  tasks: 5
  iterations: 1000
  batch_size: 128
  hidden: [300, 300]
  init: glorot
  scenario: permute_labels
  outputs: shared
  order: null
  epochs: null
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 6
seeds: 1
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
  metabgd: {method: metabgd, lambda_in: 0.45, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, sigma_0: 0.05, eta: 1.0, samples: 10, antithetic: false, outer_reduction: sum, clip: 1.0}
  metacog: {method: metacog, lambda_in: 10.0, inner_steps: 5, inner_reduction: sum, first_order: false, inner_clip: null, gamma: 1e-05, weight_scale: 1.0, sigma_0: 0.034, eta: 1.0, samples: 10, antithetic: false, outer_reduction: sum, clip: 1.0}
  metaella: {method: metaella, lambda_in: 0.4, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, mu: 0.01, components: 10, dictionary_scale: 1.0, keep_weights: false, sigma_0: 0.01, eta: 1.0, samples: 10, antithetic: false, outer_reduction: sum, clip: 1.0}
  metaella_tuned: {method: metaella, lambda_in: 0.0345, inner_steps: 5, inner_reduction: mean, first_order: false, inner_clip: null, mu: 0.01, components: 10, dictionary_scale: 3.32, keep_weights: false, sigma_0: 0.0898, eta: 0.451, samples: 10, antithetic: false, outer_reduction: sum, clip: 1.0}
  bgd: {method: bgd, sigma_0: 0.06, eta: 1.0, samples: 10, antithetic: false, outer_reduction: sum, clip: null}
  adam: {method: adam, lr: 0.001, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: mean, clip: null}
  er:
    method: er
    capacity: 500
    replay_size: 128
    outer_reduction: mean
    clip: null
    lr: 0.37237176490826845
    tuned_on:
    - method: er
      stream: the whole stream of label-permuted MNIST
      sweep: mnist_table2
      configs: 6
      values: {lr: 0.37237176490826845}
