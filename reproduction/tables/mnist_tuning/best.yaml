# The best config of each learner in mnist_tuning. Run it like any other file.
# metabgd: config 0, mean validation accuracy 0.9447 (n = 3)
# metacog: config 21, mean validation accuracy 0.9596 (n = 3)
# metaella: config 5, mean validation accuracy 0.8607 (n = 3)
# bgd: config 10, mean validation accuracy 0.8757 (n = 3)
# adam: config 17, mean validation accuracy 0.5472 (n = 3)
# er: config 20, mean validation accuracy 0.6187 (n = 3)
format: 3
name: mnist_tuning-best
benchmark:
  name: mnist
  tasks: 5
  iterations: 250
  batch_size: 128
  hidden: [200, 200]
  init: glorot
  scenario: permute_labels
  outputs: shared
  order: null
  epochs: null
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 22
seeds: 3
final_seeds: 5
searches: 1
score: adapted
metric: null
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
  metabgd:
    method: metabgd
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: 1.0
    lambda_in: 0.45
    sigma_0: 0.05
    eta: 1.0
    tuned_on:
    - method: metabgd
      stream: the whole stream of label-permuted MNIST
      sweep: mnist_tuning
      configs: 22
      values: {sigma_0: 0.05, eta: 1.0, lambda_in: 0.45}
  metacog:
    method: metacog
    inner_steps: 5
    inner_reduction: sum
    first_order: false
    inner_clip: null
    weight_scale: 1.8
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: 1.0
    sigma_0: 0.016073099969286943
    eta: 59.355509480326155
    lambda_in: 1.544418041932497
    gamma: 6.449749578694927e-05
    tuned_on:
    - method: metacog
      stream: the whole stream of label-permuted MNIST
      sweep: mnist_tuning
      configs: 22
      values: {sigma_0: 0.016073099969286943, eta: 59.355509480326155, lambda_in: 1.544418041932497, gamma: 6.449749578694927e-05}
  metaella:
    method: metaella
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: 0.17
    components: 10
    dictionary_scale: 1.7
    keep_weights: false
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: 0.4
    sigma_0: 0.07046665581587348
    eta: 1.2912045293313368
    lambda_in: 0.20202896023740177
    mu: 0.00044160184471654017
    tuned_on:
    - method: metaella
      stream: the whole stream of label-permuted MNIST
      sweep: mnist_tuning
      configs: 22
      values: {sigma_0: 0.07046665581587348, eta: 1.2912045293313368, lambda_in: 0.20202896023740177, mu: 0.00044160184471654017}
  bgd:
    method: bgd
    samples: 2
    antithetic: true
    outer_reduction: sum
    sigma_0: 0.023905447843329628
    eta: 27.179718779484997
    clip: 1.0
    tuned_on:
    - method: bgd
      stream: the whole stream of label-permuted MNIST
      sweep: mnist_tuning
      configs: 22
      values: {sigma_0: 0.023905447843329628, eta: 27.179718779484997, clip: 1.0}
  adam:
    method: adam
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
    lr: 0.01518815593246264
    tuned_on:
    - method: adam
      stream: the whole stream of label-permuted MNIST
      sweep: mnist_tuning
      configs: 22
      values: {lr: 0.01518815593246264}
  er:
    method: er
    capacity: 500
    replay_size: 128
    outer_reduction: mean
    clip: null
    lr: 0.4462518590488509
    tuned_on:
    - method: er
      stream: the whole stream of label-permuted MNIST
      sweep: mnist_tuning
      configs: 22
      values: {lr: 0.4462518590488509}
