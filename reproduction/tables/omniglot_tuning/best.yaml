# The best config of each learner in omniglot_tuning. Run it like any other file.
# metabgd: config 12, mean validation accuracy 0.5783 (n = 3)
# metacog: config 17, mean validation accuracy 0.49 (n = 3)
# metaella: config 23, mean validation accuracy 0.53 (n = 3)
# bgd: config 21, mean validation accuracy 0.5383 (n = 3)
# bgd_multihead (oracle): config 1, mean validation accuracy 0.6256 (n = 3)
# adam: config 17, mean validation accuracy 0.05611 (n = 3)
# er: config 21, mean validation accuracy 0.4972 (n = 3)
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
configs: 26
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
    outer_reduction: mean
    clip: 5.0
    lambda_in: 0.1150514149869278
    sigma_0: 0.05913717303238729
    eta: 45.90548597660083
    tuned_on:
    - method: metabgd
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 26
      values: {lambda_in: 0.1150514149869278, sigma_0: 0.05913717303238729, eta: 45.90548597660083}
  metacog:
    method: metacog
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    weight_scale: 1.8
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 0.5
    lambda_in: 28.738379033650368
    sigma_0: 0.028783246652751296
    eta: 652.8483455749864
    gamma: 1.73830284974929e-05
    tuned_on:
    - method: metacog
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 26
      values: {lambda_in: 28.738379033650368, sigma_0: 0.028783246652751296, eta: 652.8483455749864, gamma: 1.73830284974929e-05}
  metaella:
    method: metaella
    inner_steps: 5
    inner_reduction: mean
    first_order: true
    inner_clip: 0.25
    components: 10
    dictionary_scale: 1.4
    keep_weights: false
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 0.22
    lambda_in: 10.711879509235247
    sigma_0: 0.07903841482792315
    eta: 1020.3510905019084
    mu: 0.00048007323629480254
    tuned_on:
    - method: metaella
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 26
      values: {lambda_in: 10.711879509235247, sigma_0: 0.07903841482792315, eta: 1020.3510905019084, mu: 0.00048007323629480254}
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
      configs: 26
      values: {sigma_0: 0.046946380937165515, eta: 92.56374598976717}
  bgd_multihead:
    method: bgd_multihead
    samples: 2
    antithetic: true
    outer_reduction: mean
    clip: 5.0
    sigma_0: 0.04807111703881477
    eta: 117.14748494397422
    tuned_on:
    - method: bgd_multihead
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 26
      values: {sigma_0: 0.04807111703881477, eta: 117.14748494397422}
  adam:
    method: adam
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
    lr: 0.0016515280405669573
    tuned_on:
    - method: adam
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 26
      values: {lr: 0.0016515280405669573}
  er:
    method: er
    capacity: 500
    replay_size: 48
    outer_reduction: mean
    clip: null
    lr: 0.10948568360515673
    tuned_on:
    - method: er
      stream: the whole stream of Omniglot
      sweep: omniglot_tuning
      configs: 26
      values: {lr: 0.10948568360515673}
