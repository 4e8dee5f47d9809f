# The best config of each learner in omniglot_tuning. Run it like any other file.
# metabgd: config 34, mean validation accuracy 0.5683 (n = 8)
# metacog: config 28, mean validation accuracy 0.4835 (n = 8)
# metaella: config 28, mean validation accuracy 0.5279 (n = 8)
# bgd: config 21, mean validation accuracy 0.5383 (n = 8)
# bgd_multihead (oracle): config 24, mean validation accuracy 0.6185 (n = 8)
# adam: config 11, mean validation accuracy 0.05271 (n = 8)
# er: config 4, mean validation accuracy 0.4783 (n = 8)
format: 3
name: omniglot_tuning-best
benchmark:
  name: omniglot
  tasks: 10
  characters: 20
  epochs: 20
  batch_size: 48
  channels: [8, 16]
  kernel: 5
  hidden: [100]
  init: glorot
  order: null
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 36
seeds: 8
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
    outer_reduction: mean
    clip: 5.0
    lambda_in: 0.14597169121540274
    sigma_0: 0.06344349668713427
    eta: 25.8417353386779
    tuned_on:
    - method: metabgd
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 36
      values: {lambda_in: 0.14597169121540274, sigma_0: 0.06344349668713427, eta: 25.8417353386779}
  metacog:
    method: metacog
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 0.5
    lambda_in: 30.858478593898177
    sigma_0: 0.028903986846431213
    eta: 807.0098955674066
    gamma: 1.0938418676141956e-05
    weight_scale: 2.2194739802608203
    tuned_on:
    - method: metacog
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 36
      values: {lambda_in: 30.858478593898177, sigma_0: 0.028903986846431213, eta: 807.0098955674066, gamma: 1.0938418676141956e-05, weight_scale: 2.2194739802608203}
  metaella:
    method: metaella
    inner_steps: 5
    inner_reduction: mean
    first_order: true
    components: 10
    dictionary_scale: 1.4
    keep_weights: false
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 0.22
    lambda_in: 14.970150433100585
    sigma_0: 0.07224613708248584
    eta: 684.1954388967627
    mu: 0.0018893774697537927
    inner_clip: 0.23542549618900235
    tuned_on:
    - method: metaella
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 36
      values: {lambda_in: 14.970150433100585, sigma_0: 0.07224613708248584, eta: 684.1954388967627, mu: 0.0018893774697537927, inner_clip: 0.23542549618900235}
  bgd:
    method: bgd
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 5.0
    sigma_0: 0.046946380937165515
    eta: 92.56374598976717
    tuned_on:
    - method: bgd
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 36
      values: {sigma_0: 0.046946380937165515, eta: 92.56374598976717}
  bgd_multihead:
    method: bgd_multihead
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 5.0
    sigma_0: 0.041826169347657864
    eta: 105.95077784672806
    tuned_on:
    - method: bgd_multihead
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 36
      values: {sigma_0: 0.041826169347657864, eta: 105.95077784672806}
  adam:
    method: adam
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
    lr: 0.0032958501324878075
    tuned_on:
    - method: adam
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 36
      values: {lr: 0.0032958501324878075}
  er:
    method: er
    capacity: 500
    replay_size: 48
    outer_reduction: mean
    clip: null
    lr: 0.11231460884436183
    tuned_on:
    - method: er
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 36
      values: {lr: 0.11231460884436183}
