# The best config of each learner in omniglot_tuning. Run it like any other file.
# metabgd: config 34, mean validation accuracy 0.5683 (n = 8), best so far
# metacog: config 17, mean validation accuracy 0.4815 (n = 8), best so far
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
      configs: 36
      values: {lambda_in: 28.738379033650368, sigma_0: 0.028783246652751296, eta: 652.8483455749864, gamma: 1.73830284974929e-05, weight_scale: 1.8}
