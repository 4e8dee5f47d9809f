# MetaCoG and MetaELLA without the settings that we added, on the stream of omniglot_tuning.yaml and with its search
# budget. They keep the default `clip`. The ranges were narrowed on the validation data of three alphabets.
benchmark: {name: omniglot, epochs: 20, batch_size: 48, channels: [8, 16], hidden: [100]}
configs: 26
seeds: 3
final_seeds: 5
racing: true
learners:
  metacog:
    lambda_in: {low: 0.2, high: 4, log: true}
    sigma_0: {low: 0.007, high: 0.03, log: true}
    eta: {low: 550, high: 8000, log: true}
    gamma: {low: 1e-7, high: 1e-3, log: true}
    <<: &few_samples {samples: 2, antithetic: true}
  metaella:
    lambda_in: {low: 0.002, high: 0.5, log: true}
    sigma_0: {low: 0.01, high: 0.05, log: true}
    eta: {low: 350, high: 5500, log: true}
    mu: {low: 1e-4, high: 0.1, log: true}
    <<: *few_samples
