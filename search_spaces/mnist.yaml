# MNIST with its labels permuted for each of five tasks (He et al. 2019, appendix B.3). The full profile needs a GPU.
# `clip`, `inner_clip`, `weight_scale` and `dictionary_scale` are not in the paper: see docs/methods/.
# `reference` is an untuned config that is tested beside each search's winner. Here it is always the published values
# (He et al., Table 2), so it resets any setting that the search fixes to its default.
benchmark: {name: mnist, tasks: 5, iterations: 1000, batch_size: 128, hidden: [300, 300]}

configs: 40      # configs to try for each learner
seeds: 10        # runs of each config, scored on validation data
final_seeds: 10  # test seeds for each winner and each reference, scored on test data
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
    weight_scale: 1.8      # compensates for masks that start at 0.5
    reference: {weight_scale: 1}
  metaella:
    lambda_in: {low: 0.1, high: 30, log: true}
    sigma_0: {low: 0.015, high: 0.2, log: true}
    eta: {low: 0.1, high: 30, log: true}
    mu: {low: 1e-4, high: 0.3, log: true}
    inner_clip: 0.17       # allows a large lambda_in, which diverges without it
    dictionary_scale: 1.7  # compensates for a task code that starts at 0.1
    clip: 0.4              # keeps a large outer step from erasing earlier tasks
    reference: {inner_clip: null, dictionary_scale: 1, clip: 1}
  bgd:
    sigma_0: *sigma_0
    eta: *eta
    clip: {choices: [null, 1]}  # try the meta learners' clipping too, which allows larger steps
    reference: paper
  adam: {}

profiles:
  quick:  # runs on a CPU, on a stream too short to rank the learners
    benchmark: {tasks: 3, iterations: 100, batch_size: 64, hidden: [32, 32]}
    configs: 26
    racing: true
    final_seeds: 5
    resources: {gpu: 0}
    learners:
      metabgd: &few_samples {samples: 2, antithetic: true}
      metacog: *few_samples
      metaella: *few_samples
      bgd: *few_samples
