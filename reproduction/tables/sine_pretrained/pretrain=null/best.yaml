# The best config of each learner in pretrain=null. Run it like any other file.
# cmaml: config 18, geometric mean validation MSE 1.152 (n = 3)
# adam: config 12, geometric mean validation MSE 1.175 (n = 3)
format: 3
name: "pretrain=null-best"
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
      sweep: "pretrain=null"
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
      sweep: "pretrain=null"
      configs: 20
      values: {lr: 0.026394135806690044}
