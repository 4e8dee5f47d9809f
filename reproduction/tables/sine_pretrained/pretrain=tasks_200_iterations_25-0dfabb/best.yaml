# The best config of each learner in pretrain=tasks_200_iterations_25-0dfabb. Run it like any other file.
# cmaml: config 18, geometric mean validation MSE 0.208 (n = 3)
# adam: config 13, geometric mean validation MSE 1.764 (n = 3)
format: 3
name: "pretrain=tasks_200_iterations_25-0dfabb-best"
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
  pretrain: {tasks: 200, iterations: 25, episode: 5}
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
    lambda_in: 0.021685091613109934
    lr: 0.004267501000787176
    gamma: 0.01055068744576382
    tuned_on:
    - method: cmaml
      stream: the whole stream of sine regression
      sweep: "pretrain=tasks_200_iterations_25-0dfabb"
      configs: 20
      values: {lambda_in: 0.021685091613109934, lr: 0.004267501000787176, gamma: 0.01055068744576382}
  adam:
    method: adam
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    outer_reduction: mean
    clip: null
    lr: 0.00757685492574527
    tuned_on:
    - method: adam
      stream: the whole stream of sine regression
      sweep: "pretrain=tasks_200_iterations_25-0dfabb"
      configs: 20
      values: {lr: 0.00757685492574527}
