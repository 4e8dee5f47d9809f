# The best config of each learner in sine_recurring. Run it like any other file.
# metabgd: config 10, geometric mean validation MSE 0.4325 (n = 3)
# metacog: config 16, geometric mean validation MSE 0.5898 (n = 3)
# metaella: config 12, geometric mean validation MSE 1.791 (n = 3)
# bgd: config 10, geometric mean validation MSE 1.307 (n = 3)
# cmaml: config 18, geometric mean validation MSE 1.152 (n = 3)
# adam: config 12, geometric mean validation MSE 1.175 (n = 3)
# er: config 7, geometric mean validation MSE 1.821 (n = 3)
format: 3
name: sine_recurring-best
benchmark:
  name: sine
  tasks: 5
  iterations: 200
  batch_size: 32
  hidden: [50, 50]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
  schedule: {recurring: 0.98}
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 20
seeds: 3
final_seeds: 10
searches: 1
score: online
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
    samples: 4
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.06201054536684538
    eta: 22.66291014184235
    lambda_in: 0.004709542442195138
    tuned_on:
    - method: metabgd
      stream: the whole stream of sine regression
      sweep: sine_recurring
      configs: 20
      values: {sigma_0: 0.06201054536684538, eta: 22.66291014184235, lambda_in: 0.004709542442195138}
  metacog:
    method: metacog
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    gamma: 1.48236e-06
    weight_scale: 1.0
    samples: 4
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.02546183671003305
    eta: 632.6506406411497
    lambda_in: 0.6085247755464632
    tuned_on:
    - method: metacog
      stream: the whole stream of sine regression
      sweep: sine_recurring
      configs: 20
      values: {sigma_0: 0.02546183671003305, eta: 632.6506406411497, lambda_in: 0.6085247755464632}
  metaella:
    method: metaella
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    mu: 0.0216156
    components: 10
    dictionary_scale: 1.0
    keep_weights: false
    samples: 4
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.03537446160858643
    eta: 46.40492049202275
    lambda_in: 0.004159597557343816
    tuned_on:
    - method: metaella
      stream: the whole stream of sine regression
      sweep: sine_recurring
      configs: 20
      values: {sigma_0: 0.03537446160858643, eta: 46.40492049202275, lambda_in: 0.004159597557343816}
  bgd:
    method: bgd
    samples: 4
    antithetic: false
    outer_reduction: mean
    sigma_0: 0.006964470212369487
    eta: 933.463827556952
    clip: null
    tuned_on:
    - method: bgd
      stream: the whole stream of sine regression
      sweep: sine_recurring
      configs: 20
      values: {sigma_0: 0.006964470212369487, eta: 933.463827556952, clip: null}
  cmaml:
    method: cmaml
    inner_steps: 1
    inner_reduction: mean
    first_order: false
    inner_clip: null
    modulation: 1.0
    kept: 256
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
    lambda_in: 0.018617340232837926
    lr: 0.03330731650078551
    gamma: 0.04467094887671362
    tuned_on:
    - method: cmaml
      stream: the whole stream of sine regression
      sweep: sine_recurring
      configs: 20
      values: {lambda_in: 0.018617340232837926, lr: 0.03330731650078551, gamma: 0.04467094887671362}
  adam:
    method: adam
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
    lr: 0.026394135806690044
    tuned_on:
    - method: adam
      stream: the whole stream of sine regression
      sweep: sine_recurring
      configs: 20
      values: {lr: 0.026394135806690044}
  er:
    method: er
    capacity: 500
    replay_size: 32
    outer_reduction: mean
    clip: null
    lr: 0.04754114973234699
    tuned_on:
    - method: er
      stream: the whole stream of sine regression
      sweep: sine_recurring
      configs: 20
      values: {lr: 0.04754114973234699}
  majority: {method: majority}
