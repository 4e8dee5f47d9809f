# Tunes the learners of He et al. 2019 on the stream of split_mnist.yaml, with 2 Monte Carlo samples instead of 10,
# and 2 inner steps instead of 5.
benchmark:
  name: mnist
  scenario: split_classes
  outputs: separate
  order: sorted
  epochs: 1
  batch_size: 10
  hidden: [100, 100]
score: unadapted
configs: 8
seeds: 1
final_seeds: 5
learners:
  metabgd:
    <<: &bgd {sigma_0: {low: 0.01, high: 0.15, log: true}, eta: {low: 0.1, high: 10, log: true}, samples: 2, antithetic: true}
    lambda_in: {low: 0.003, high: 0.5, log: true}
    inner_steps: 2
  metacog: {<<: *bgd, lambda_in: {low: 0.1, high: 30, log: true}, inner_steps: 2}
  metaella: {<<: *bgd, lambda_in: {low: 0.003, high: 0.3, log: true}, inner_steps: 2, components: 4, dictionary_scale: 2}
  bgd: *bgd
