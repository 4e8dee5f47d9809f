# Section 5.3 of He et al. 2019 with their network, batch and 200 epochs, but 2 Monte Carlo samples instead of 10.
# The values are the winners of omniglot_tuning.yaml, to three digits, and were not tuned on this stream.
benchmark: omniglot
final_seeds: 1
learners:
  metaella:
    lambda_in: 15
    sigma_0: 0.0722
    eta: 684
    mu: 0.00189
    inner_clip: 0.235
    first_order: true
    dictionary_scale: 1.4
    clip: 0.22
    <<: &few_samples {samples: 2, antithetic: true}
  metacog:
    lambda_in: 30.9
    sigma_0: 0.0289
    eta: 807
    gamma: 1.09e-05
    weight_scale: 2.22
    inner_reduction: mean
    clip: 0.5
    <<: *few_samples
  metabgd:
    lambda_in: 0.146
    sigma_0: 0.0634
    eta: 25.8
    <<: *few_samples
  bgd:
    sigma_0: 0.0469
    eta: 92.6
    clip: 5
    <<: *few_samples
  bgd_multihead:
    sigma_0: 0.0418
    eta: 106
    clip: 5
    <<: *few_samples
