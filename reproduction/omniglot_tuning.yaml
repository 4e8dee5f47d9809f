# Section 5.3 of He et al. 2019 (ten alphabets, 200 outputs), scaled down for two cores: a tenth of the epochs, a
# smaller network and batch, and 2 Monte Carlo samples instead of 10.
# The published values (their Table 2) take too small steps for this stream, so every learner but Adam is tuned with
# the same budget. The ranges were narrowed on the validation data of three alphabets.
benchmark: {name: omniglot, epochs: 20, batch_size: 48, channels: [8, 16], hidden: [100]}
sampler: gp
configs: 6
seeds: 1
final_seeds: 5
x-samples: &few_samples {samples: 2, antithetic: true}
learners:
  metacog:
    lambda_in: {low: 0.4, high: 2, log: true}
    sigma_0: {low: 0.01, high: 0.018, log: true}
    eta: {low: 1500, high: 3500, log: true}
    gamma: {low: 1e-7, high: 1e-4, log: true}
    <<: *few_samples
  metaella:
    lambda_in: {low: 0.002, high: 0.02, log: true}
    sigma_0: {low: 0.015, high: 0.025, log: true}
    eta: {low: 1000, high: 3000, log: true}
    mu: {low: 1e-4, high: 0.03, log: true}
    dictionary_scale: {low: 2.5, high: 4, log: true}
    <<: *few_samples
  metabgd:
    lambda_in: {low: 0.02, high: 0.15, log: true}
    sigma_0: &sigma_0 {low: 0.025, high: 0.05, log: true}
    eta: &eta {low: 50, high: 200, log: true}
    <<: *few_samples
  bgd: &bgd
    sigma_0: *sigma_0
    eta: *eta
    clip: {choices: [null, 5]}
    reference: paper
    <<: *few_samples
  bgd_multihead: *bgd
  adam: {}
