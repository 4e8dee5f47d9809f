# Tunes MetaELLA on MNIST, with about a third of the network width and stream length of He et al. 2019, and with
# 2 Monte Carlo samples instead of 10. The ranges were narrowed on validation data.
benchmark: {name: mnist, hidden: [100, 100], iterations: 300}
configs: 9
seeds: 1
final_seeds: 2
learners:
  metaella:
    lambda_in: {low: 0.025, high: 0.08, log: true}
    sigma_0: {low: 0.05, high: 0.12, log: true}
    eta: {low: 0.1, high: 0.6, log: true}
    dictionary_scale: {low: 2.4, high: 3.8, log: true}
    samples: 2
    antithetic: true
    reference: paper
