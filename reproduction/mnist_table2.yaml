# Section 5.2 of He et al. 2019, with their network, their stream and the published values (their Table 2).
# It uses 2 Monte Carlo samples instead of 10, and 3 test seeds instead of 10.
# MetaELLA uses the winner of mnist_metaella.yaml instead of the published values. ER is not in the paper, and is tuned.
benchmark: mnist
configs: 6
seeds: 1
final_seeds: 3
learners:
  metaella: {lambda_in: 0.0345, sigma_0: 0.0898, eta: 0.451, dictionary_scale: 3.32, samples: 2, antithetic: true}
  metabgd: &few_samples {samples: 2, antithetic: true}
  metacog: *few_samples
  bgd: *few_samples
  adam: {}
  er: {lr: {low: 0.003, high: 0.5, log: true}, capacity: 500, replay_size: 128}
