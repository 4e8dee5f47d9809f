# The best config of each learner in tune_on=whole_stream. Run it like any other file.
# These are the winners of the first of 5 searches.
# metabgd: config 85, geometric mean validation MSE 0.3 (n = 10)
# metacog: config 75, geometric mean validation MSE 1.212 (n = 10)
# bgd: config 40, geometric mean validation MSE 0.7405 (n = 10)
# er: config 105, geometric mean validation MSE 1.357 (n = 10)
format: 3
name: "tune_on=whole_stream-best"
benchmark:
  name: sine
  tasks: 5
  iterations: 300
  batch_size: 32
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
    samples: 4
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.0846795165313215
    eta: 13.186966226916574
    lambda_in: 0.050577194202262934
    tuned_on:
    - method: metabgd
      stream: the whole stream of sine regression
      sweep: "tune_on=whole_stream"
      configs: 26
      values: {sigma_0: 0.0846795165313215, eta: 13.186966226916574, lambda_in: 0.050577194202262934}
  metacog:
    method: metacog
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    inner_clip: null
    weight_scale: 1.0
    samples: 4
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.06292458864344452
    eta: 125.8546641971806
    lambda_in: 0.3700699497972265
    gamma: 5.665587818766727e-08
    tuned_on:
    - method: metacog
      stream: the whole stream of sine regression
      sweep: "tune_on=whole_stream"
      configs: 26
      values: {sigma_0: 0.06292458864344452, eta: 125.8546641971806, lambda_in: 0.3700699497972265, gamma: 5.665587818766727e-08}
  bgd:
    method: bgd
    samples: 4
    antithetic: false
    outer_reduction: mean
    sigma_0: 0.007895035772160327
    eta: 729.3006373183949
    clip: 10.0
    tuned_on:
    - method: bgd
      stream: the whole stream of sine regression
      sweep: "tune_on=whole_stream"
      configs: 26
      values: {sigma_0: 0.007895035772160327, eta: 729.3006373183949, clip: 10.0}
  er:
    method: er
    capacity: 500
    replay_size: 32
    outer_reduction: mean
    clip: null
    lr: 0.04343283859642225
    tuned_on:
    - method: er
      stream: the whole stream of sine regression
      sweep: "tune_on=whole_stream"
      configs: 26
      values: {lr: 0.04343283859642225}
