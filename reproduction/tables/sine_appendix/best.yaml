# The best config of each learner in sine_appendix-full. Run it like any other file.
# metabgd: config 20, validation MSE 0.111
# metacog: config 18, validation MSE 0.7555
# metaella: config 22, validation MSE 0.4904
# bgd: config 15, validation MSE 0.1701
# er: config 13, validation MSE 1.206
format: 3
name: sine_appendix-full-best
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
configs: 26
seeds: 10
final_seeds: 10
score: adapted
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
    samples: 10
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.08480278169053616
    eta: 11.553392045673371
    lambda_in: 0.04978999801693727
    tuned_on:
    - method: metabgd
      stream: the whole stream of sine regression
      sweep: sine_appendix-full
      configs: 26
      values: {sigma_0: 0.08480278169053616, eta: 11.553392045673371, lambda_in: 0.04978999801693727}
  metacog:
    method: metacog
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    samples: 10
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.04882592220293048
    eta: 21.399653068438028
    lambda_in: 0.7517204630330627
    gamma: 3.8430788956930397e-07
    tuned_on:
    - method: metacog
      stream: the whole stream of sine regression
      sweep: sine_appendix-full
      configs: 26
      values: {sigma_0: 0.04882592220293048, eta: 21.399653068438028, lambda_in: 0.7517204630330627, gamma: 3.8430788956930397e-07}
  metaella:
    method: metaella
    inner_steps: 5
    inner_reduction: mean
    first_order: false
    components: 10
    dictionary_scale: 1.0
    keep_weights: false
    samples: 10
    antithetic: false
    outer_reduction: mean
    clip: 10.0
    sigma_0: 0.1335166960507841
    eta: 3.261730861362106
    lambda_in: 0.020728004067118694
    mu: 0.10675333245195825
    tuned_on:
    - method: metaella
      stream: the whole stream of sine regression
      sweep: sine_appendix-full
      configs: 26
      values: {sigma_0: 0.1335166960507841, eta: 3.261730861362106, lambda_in: 0.020728004067118694, mu: 0.10675333245195825}
  bgd:
    method: bgd
    samples: 10
    antithetic: false
    outer_reduction: mean
    sigma_0: 0.03190301655857282
    eta: 271.2626116409028
    clip: 10.0
    tuned_on:
    - method: bgd
      stream: the whole stream of sine regression
      sweep: sine_appendix-full
      configs: 26
      values: {sigma_0: 0.03190301655857282, eta: 271.2626116409028, clip: 10.0}
  adam: {method: adam, lr: 0.001, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, outer_reduction: mean, clip: null}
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
      sweep: sine_appendix-full
      configs: 26
      values: {lr: 0.05421763671324637}
