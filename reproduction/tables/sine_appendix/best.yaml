# The best config of each learner in sine_appendix. Run it like any other file.
# metabgd: config 24, geometric mean validation MSE 0.2773 (n = 10)
# metacog: config 20, geometric mean validation MSE 0.7304 (n = 10)
# metaella: config 20, geometric mean validation MSE 0.3294 (n = 10)
# bgd: config 12, geometric mean validation MSE 0.1637 (n = 10)
# adam: config 8, geometric mean validation MSE 1.45 (n = 10)
# er: config 13, geometric mean validation MSE 1.158 (n = 10)
format: 3
name: sine_appendix-best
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
configs: 26
seeds: 10
final_seeds: 10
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
    samples: 10
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.01342217538295168
    eta: 211.24651692163235
    lambda_in: 0.037331721696508294
    tuned_on:
    - method: metabgd
      stream: the whole stream of sine regression
      sweep: sine_appendix
      configs: 26
      values: {sigma_0: 0.01342217538295168, eta: 211.24651692163235, lambda_in: 0.037331721696508294}
  metacog:
    method: metacog
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    weight_scale: 1.0
    samples: 10
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.09029510635447312
    eta: 114.97159085353313
    lambda_in: 0.2958510661770067
    gamma: 1.0340159756027299e-08
    tuned_on:
    - method: metacog
      stream: the whole stream of sine regression
      sweep: sine_appendix
      configs: 26
      values: {sigma_0: 0.09029510635447312, eta: 114.97159085353313, lambda_in: 0.2958510661770067, gamma: 1.0340159756027299e-08}
  metaella:
    method: metaella
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: 0.25
    components: 10
    dictionary_scale: 1.0
    keep_weights: false
    samples: 10
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.12293480294825075
    eta: 5.692251725956069
    lambda_in: 0.03195091014588989
    mu: 0.0009534059927642345
    tuned_on:
    - method: metaella
      stream: the whole stream of sine regression
      sweep: sine_appendix
      configs: 26
      values: {sigma_0: 0.12293480294825075, eta: 5.692251725956069, lambda_in: 0.03195091014588989, mu: 0.0009534059927642345}
  bgd:
    method: bgd
    samples: 10
    antithetic: false
    outer_reduction: mean
    sigma_0: 0.019559033492091937
    eta: 286.7944463362867
    clip: 10.0
    tuned_on:
    - method: bgd
      stream: the whole stream of sine regression
      sweep: sine_appendix
      configs: 26
      values: {sigma_0: 0.019559033492091937, eta: 286.7944463362867, clip: 10.0}
  adam:
    method: adam
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
    lr: 0.006132324500248267
    tuned_on:
    - method: adam
      stream: the whole stream of sine regression
      sweep: sine_appendix
      configs: 26
      values: {lr: 0.006132324500248267}
  er:
    method: er
    capacity: 500
    replay_size: 128
    outer_reduction: mean
    clip: null
    lr: 0.05421763671324637
    tuned_on:
    - method: er
      stream: the whole stream of sine regression
      sweep: sine_appendix
      configs: 26
      values: {lr: 0.05421763671324637}
