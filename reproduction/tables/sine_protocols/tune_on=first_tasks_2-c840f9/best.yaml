# The best config of each learner in tune_on=first_tasks_2-c840f9. Run it like any other file.
# These are the winners of the first of 5 searches.
# metabgd: config 100, geometric mean validation MSE 0.2288 (n = 10)
# metacog: config 120, geometric mean validation MSE 0.4558 (n = 10)
# bgd: config 0, geometric mean validation MSE 0.3076 (n = 10)
# er: config 65, geometric mean validation MSE 0.7123 (n = 10)
format: 3
name: "tune_on=first_tasks_2-c840f9-best"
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
    sigma_0: 0.14787352819278604
    eta: 5.930474110889721
    lambda_in: 0.051453748847591865
    tuned_on:
    - method: metabgd
      stream: the first 2 tasks of sine regression
      sweep: "tune_on=first_tasks_2-c840f9"
      configs: 26
      values: {sigma_0: 0.14787352819278604, eta: 5.930474110889721, lambda_in: 0.051453748847591865}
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
    sigma_0: 0.04584917208461612
    eta: 337.50399369154263
    lambda_in: 0.5916968866584648
    gamma: 7.309864861745515e-06
    tuned_on:
    - method: metacog
      stream: the first 2 tasks of sine regression
      sweep: "tune_on=first_tasks_2-c840f9"
      configs: 26
      values: {sigma_0: 0.04584917208461612, eta: 337.50399369154263, lambda_in: 0.5916968866584648, gamma: 7.309864861745515e-06}
  bgd:
    method: bgd
    samples: 4
    antithetic: false
    outer_reduction: mean
    sigma_0: 0.10321271858023244
    eta: 15.16461122027196
    clip: 10.0
    tuned_on:
    - method: bgd
      stream: the first 2 tasks of sine regression
      sweep: "tune_on=first_tasks_2-c840f9"
      configs: 26
      values: {sigma_0: 0.10321271858023244, eta: 15.16461122027196, clip: 10.0}
  er:
    method: er
    capacity: 500
    replay_size: 32
    outer_reduction: mean
    clip: null
    lr: 0.0516259815160629
    tuned_on:
    - method: er
      stream: the first 2 tasks of sine regression
      sweep: "tune_on=first_tasks_2-c840f9"
      configs: 26
      values: {lr: 0.0516259815160629}
