# Section 5.2 with the paper's network, stream and Table 2's values, 2 samples for its 10, and 3 seeds for its 10.
# MetaELLA has the winner of mnist_metaella.yaml in place of Table 2's values. ER is not in the paper, and is searched.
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
