# Section 5.3 of He et al. 2019 (ten alphabets, 200 outputs), scaled down for two cores: a tenth of the epochs, a
# smaller network and batch, and 2 Monte Carlo samples instead of 10. Every learner gets the same search budget.
# The ranges and the fixed values were chosen on validation data.
# Each `reference` is the published values (He et al., Table 2), so it resets the settings that we added.
benchmark: {name: omniglot, epochs: 20, batch_size: 48, channels: [8, 16], hidden: [100]}
configs: 36
seeds: 8
final_seeds: 5
racing: true
learners:
  metabgd:
    lambda_in: {low: 0.012, high: 0.2, log: true}
    sigma_0: &sigma_0 {low: 0.015, high: 0.1, log: true}
    eta: {low: 15, high: 500, log: true}
    <<: &few_samples {samples: 2, antithetic: true}
    reference: paper
  metacog:
    lambda_in: {low: 4, high: 60, log: true}
    sigma_0: {low: 0.0125, high: 0.09, log: true}
    eta: {low: 150, high: 8000, log: true}
    gamma: {low: 1e-6, high: 3e-3, log: true}
    weight_scale: {low: 1.6, high: 3.6}
    inner_reduction: mean
    clip: 0.5
    <<: *few_samples
    reference: {weight_scale: 1, inner_reduction: sum, clip: 5}
  metaella:
    lambda_in: {low: 0.3, high: 30, log: true}
    sigma_0: {low: 0.02, high: 0.1, log: true}
    eta: {low: 350, high: 5500, log: true}
    mu: {low: 1e-4, high: 0.1, log: true}
    inner_clip: {low: 0.22, high: 0.35}
    first_order: true
    dictionary_scale: 1.4
    clip: 0.22
    <<: *few_samples
    reference: {inner_clip: null, first_order: false, dictionary_scale: 1, clip: 5}
  bgd: &bgd
    sigma_0: *sigma_0
    eta: {low: 20, high: 750, log: true}
    clip: 5
    <<: *few_samples
    reference: {clip: null}
  bgd_multihead: *bgd
  adam: {lr: {low: 1e-4, high: 0.03, log: true}}
  er: {lr: {low: 0.01, high: 1, log: true}, capacity: 500, replay_size: 48}
