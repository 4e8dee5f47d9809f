# Ten Omniglot alphabets, one after another, with one output layer for all (appendix B.4).
# The full profile is GPU work.
benchmark: {name: omniglot, tasks: 10, characters: 20, epochs: 200, batch_size: 128, channels: [40, 40], hidden: [300]}

configs: 40      # for each learner
seeds: 10        # for each config, scored on validation data
final_seeds: 10  # fresh ones, for the winners and the references, scored on test data
resources: {cpu: 1, gpu: 0.25}

learners:
  metabgd:
    lambda_in: {low: 0.02, high: 1, log: true}
    sigma_0: &sigma_0 {low: 0.004, high: 0.1, log: true}
    eta: &eta {low: 3, high: 3000, log: true}
    reference: paper
  metacog:
    lambda_in: {low: 0.1, high: 100, log: true}
    sigma_0: *sigma_0
    eta: *eta
    gamma: {low: 1e-8, high: 1e-3, log: true}
    reference: paper
  metaella:
    lambda_in: {low: 0.002, high: 2, log: true}
    sigma_0: *sigma_0
    eta: *eta
    mu: {low: 1e-4, high: 0.3, log: true}
    dictionary_scale: {low: 1, high: 5, log: true}
    reference: paper
  bgd: &bgd
    sigma_0: *sigma_0
    eta: *eta
    clip: {choices: [null, 5]}  # the meta learners' clip, if it helps: it allows larger steps
    reference: paper
  bgd_multihead: *bgd  # the oracle: it alone is told the task
  adam: {}

profiles:
  quick:  # on a stream too short to rank the learners
    benchmark: {tasks: 8, characters: 5, epochs: 8, batch_size: 15, channels: [8, 8], hidden: [64]}
    configs: 26
    racing: true
    time_limit: 10m
    final_seeds: 5
    resources: {gpu: 0}
    only: [metabgd, bgd, bgd_multihead, adam]  # `--learner metacog` or `--learner metaella` adds another
    learners:
      metabgd: &few_samples {samples: 2, antithetic: true}
      metacog: *few_samples
      metaella: *few_samples
      bgd: *few_samples
      bgd_multihead: *few_samples
