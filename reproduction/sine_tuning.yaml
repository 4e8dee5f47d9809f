# The appendix's tuning, with racing, on the paper's ten curves with a tenth of its steps, half its batch and 4 samples.
benchmark: {name: sine, iterations: 100, batch_size: 64}
configs: 30
seeds: 6
final_seeds: 10
racing: true
learners:
  metabgd:
    lambda_in: {low: 0.003, high: 0.5, log: true}
    <<: &common
      sigma_0: {low: 0.005, high: 0.2, log: true}
      eta: {low: 0.5, high: 1000, log: true}
      samples: 4
      reference: paper
  metacog:
    lambda_in: {low: 0.05, high: 50, log: true}
    gamma: {low: 1e-8, high: 1e-3, log: true}
    <<: *common
  metaella:
    lambda_in: {low: 0.003, high: 1, log: true}
    mu: {low: 1e-4, high: 1, log: true}
    <<: *common
  bgd:
    clip: 10  # as the meta learners have it
    <<: *common
  adam: {}
