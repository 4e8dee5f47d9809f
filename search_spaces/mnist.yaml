# MNIST with its labels permuted for each of five tasks (appendix B.3). The full profile is GPU work.
benchmark: {name: mnist, tasks: 5, iterations: 1000, batch_size: 128, hidden: [300, 300]}

configs: 40      # for each learner
seeds: 10        # for each config, scored on validation data
final_seeds: 10  # fresh ones, for the winners and the references, scored on test data
resources: {cpu: 1, gpu: 0.25}

learners:
  metabgd:
    lambda_in: {low: 0.02, high: 2, log: true}
    sigma_0: &sigma_0 {low: 0.003, high: 0.2, log: true}
    eta: &eta {low: 0.1, high: 100, log: true}
    reference: paper
  metacog:
    lambda_in: {low: 0.3, high: 100, log: true}
    sigma_0: *sigma_0
    eta: *eta
    gamma: {low: 1e-8, high: 1e-3, log: true}
    reference: paper
  metaella:
    lambda_in: {low: 0.01, high: 1, log: true}
    sigma_0: *sigma_0
    eta: {low: 0.03, high: 10, log: true}
    mu: {low: 1e-4, high: 0.3, log: true}
    dictionary_scale: {low: 1, high: 5, log: true}  # at 1 it recalls little: see docs/reproduction.md
    reference: paper
  bgd:
    sigma_0: *sigma_0
    eta: *eta
    clip: {choices: [null, 1]}  # the meta learners' clip, if it helps: it allows larger steps
    reference: paper
  adam: {}

profiles:
  quick:  # on a stream too short to rank the learners
    benchmark: {tasks: 3, iterations: 100, batch_size: 64, hidden: [32, 32]}
    configs: 26
    racing: true
    time_limit: 10m
    final_seeds: 5
    resources: {gpu: 0}
    learners:
      metabgd: &few_samples {samples: 2, antithetic: true}
      metacog: *few_samples
      metaella: *few_samples
      bgd: *few_samples
