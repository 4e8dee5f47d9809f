# Ten sine curves, one after another (He et al. 2019, appendix B.2). Needs no download and no GPU.
# `clip`, `inner_clip` and `weight_scale` are not in the paper: see docs/methods/.
# `reference` is an untuned config that is tested beside each search's winner. Here it is always the published values
# (He et al., Table 2), so it resets any setting that the search fixes to its default.
benchmark: {name: sine, tasks: 10, iterations: 1000, batch_size: 128, hidden: [50, 50]}

configs: 40      # configs to try for each learner
seeds: 10        # runs of each config, scored on validation data
final_seeds: 10  # test seeds for each winner and each reference, scored on test data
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
    inner_clip: 0.25  # limits the inner step, so that fewer configs diverge
    reference: {inner_clip: null}
  bgd:
    sigma_0: *sigma_0
    eta: *eta
    clip: {choices: [null, 10]}  # try the meta learners' clipping too, which allows larger steps
    reference: paper
  adam: {}

profiles:
  quick:  # a few minutes on two cores, on a stream too short to rank the learners
    benchmark: {tasks: 8, iterations: 50, batch_size: 32}  # with fewer tasks, scores vary too much by seed
    configs: 26
    seeds: 20  # more seeds, as the best step sizes are close to those that diverge
    racing: true
    learners:
      metabgd: {samples: 4}
      metacog: {samples: 4, weight_scale: 1.8, reference: {weight_scale: 1}}  # larger weights learn faster at first
      metaella: {samples: 4, inner_clip: 0.05}  # a short stream benefits from a tighter limit
      bgd: {samples: 4}
