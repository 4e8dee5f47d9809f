# The tuning of He et al. 2019 (appendix) on the label-permuted MNIST of their section 5.2, scaled down for two cores:
# 250 steps a task instead of 1,000, 200 units a layer instead of 300, and 2 Monte Carlo samples instead of 10.
# The ranges and the fixed values are those of search_spaces/mnist.yaml. Every learner gets the same search budget.
# Each `reference` is the published values (He et al., Table 2), so it resets the settings that we added.
benchmark: {name: mnist, iterations: 250, hidden: [200, 200]}
configs: 22
seeds: 3
final_seeds: 5
racing: true
learners:
  metabgd:
    lambda_in: {low: 0.02, high: 2, log: true}
    <<: &common
      sigma_0: {low: 0.003, high: 0.2, log: true}
      eta: {low: 0.1, high: 100, log: true}
      samples: 2
      antithetic: true
    reference: paper
  metacog:
    lambda_in: {low: 0.3, high: 100, log: true}
    gamma: {low: 1e-8, high: 1e-3, log: true}
    weight_scale: 1.8
    <<: *common
    reference: {weight_scale: 1}
  metaella:
    lambda_in: {low: 0.1, high: 30, log: true}
    sigma_0: {low: 0.015, high: 0.2, log: true}
    eta: {low: 0.1, high: 30, log: true}
    mu: {low: 1e-4, high: 0.3, log: true}
    inner_clip: 0.17
    dictionary_scale: 1.7
    clip: 0.4
    <<: *common
    reference: {inner_clip: null, dictionary_scale: 1, clip: 1}
  bgd:
    clip: {choices: [null, 1]}
    <<: *common
    reference: paper
  adam: {lr: {low: 1e-4, high: 0.03, log: true}}
  er: {lr: {low: 0.003, high: 0.5, log: true}, capacity: 500, replay_size: 128}
