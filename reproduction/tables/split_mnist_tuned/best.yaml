# The best config of each learner in split_mnist_tuned. Run it like any other file.
# metabgd: config 4, mean validation accuracy 0.3603 (n = 1)
# metacog: config 4, mean validation accuracy 0.4085 (n = 1)
# metaella: config 1, mean validation accuracy 0.3121 (n = 1)
# bgd: config 6, mean validation accuracy 0.1972 (n = 1)
format: 3
name: split_mnist_tuned-best
benchmark:
  name: mnist
  tasks: 5
  iterations: 1000
  batch_size: 10
  hidden: [100, 100]
  init: glorot
  scenario: split_classes
  outputs: separate
  order: sorted
  epochs: 1.0
  schedule: blocks
  context_size: null
  pretrain: null
tune_on: whole_stream
configs: 8
seeds: 1
final_seeds: 5
searches: 1
score: unadapted
metric: null
sampler: tpe
racing: false
search_seed: 0
time_limit: null
configs_in_flight: 4
precision: float32
snapshot_seconds: 60.0
stall_seconds: 600.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  metabgd:
    method: metabgd
    inner_steps: 2
    inner_reduction: mean
    first_order: false
    inner_clip: null
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: 1.0
    sigma_0: 0.07789943475575649
    eta: 0.3572209033661927
    lambda_in: 0.4147100897558566
    tuned_on:
    - method: metabgd
      stream: the whole stream of class-incremental split MNIST
      sweep: split_mnist_tuned
      configs: 8
      values: {sigma_0: 0.07789943475575649, eta: 0.3572209033661927, lambda_in: 0.4147100897558566}
  metacog:
    method: metacog
    inner_steps: 2
    inner_reduction: sum
    first_order: false
    inner_clip: null
    gamma: 1e-05
    weight_scale: 1.0
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: 1.0
    sigma_0: 0.05970045090916689
    eta: 0.7393299687078554
    lambda_in: 19.02231517277829
    tuned_on:
    - method: metacog
      stream: the whole stream of class-incremental split MNIST
      sweep: split_mnist_tuned
      configs: 8
      values: {sigma_0: 0.05970045090916689, eta: 0.7393299687078554, lambda_in: 19.02231517277829}
  metaella:
    method: metaella
    inner_steps: 2
    inner_reduction: mean
    first_order: false
    inner_clip: null
    mu: 0.01
    components: 4
    dictionary_scale: 2.0
    keep_weights: false
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: 1.0
    sigma_0: 0.028655004915286417
    eta: 1.1369943222466272
    lambda_in: 0.028543734633729684
    tuned_on:
    - method: metaella
      stream: the whole stream of class-incremental split MNIST
      sweep: split_mnist_tuned
      configs: 8
      values: {sigma_0: 0.028655004915286417, eta: 1.1369943222466272, lambda_in: 0.028543734633729684}
  bgd:
    method: bgd
    samples: 2
    antithetic: true
    outer_reduction: sum
    clip: null
    sigma_0: 0.02562985879229893
    eta: 7.645762482241942
    tuned_on:
    - method: bgd
      stream: the whole stream of class-incremental split MNIST
      sweep: split_mnist_tuned
      configs: 8
      values: {sigma_0: 0.02562985879229893, eta: 7.645762482241942}
