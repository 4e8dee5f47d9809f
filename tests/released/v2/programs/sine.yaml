# Ten sine curves, one after another (appendix B.2). Needs no download and no GPU.
benchmark: {name: sine, tasks: 10, iterations: 1000, batch_size: 128, hidden: [50, 50]}

configs: 40      # for each learner
seeds: 10        # for each config, scored on validation data
final_seeds: 10  # fresh ones, for the winners and the references, scored on test data
resources: {cpu: 1, gpu: 0}

learners:
  metabgd:
    lambda_in: {low: 0.003, high: 0.5, log: true}
    sigma_0: &sigma_0 {low: 0.005, high: 0.2, log: true}
    eta: &eta {low: 0.5, high: 1000, log: true}
    reference: paper
  metacog:
    lambda_in: {low: 0.05, high: 50, log: true}
    sigma_0: *sigma_0
    eta: *eta
    gamma: {low: 1e-8, high: 1e-3, log: true}
    reference: paper
  metaella:
    lambda_in: {low: 0.003, high: 1, log: true}
    sigma_0: *sigma_0
    eta: *eta
    mu: {low: 1e-4, high: 1, log: true}
    reference: paper
  bgd:
    sigma_0: *sigma_0
    eta: *eta
    clip: {choices: [null, 10]}  # the meta learners' clip, if it helps: it allows larger steps
    reference: paper
  adam: {}

profiles:
  quick:  # a few minutes on two cores, on a stream too short to rank the learners
    benchmark: {tasks: 8, iterations: 50, batch_size: 32}  # with fewer curves, one seed says little of the others
    configs: 26
    seeds: 20  # the best steps lie close to those that diverge
    racing: true
    learners:
      metabgd: {samples: 4}
      metacog: {samples: 4}
      metaella: {samples: 4, lambda_in: {low: 0.0005, high: 0.2, log: true}}
      bgd: {samples: 4}
