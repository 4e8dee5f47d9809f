# Ten Omniglot alphabets, one after another, with one output layer for all (He et al. 2019, appendix B.4).
# The full profile needs a GPU. The ranges and the fixed values were chosen on validation data.
# `clip`, `inner_clip`, `weight_scale` and `dictionary_scale` are not in the paper: see docs/methods/.
# `reference` is an untuned config that is tested beside each search's winner. Here it is always the published values
# (He et al., Table 2), so it resets any setting that the search fixes to its default.
benchmark: {name: omniglot, tasks: 10, characters: 20, epochs: 200, batch_size: 128, channels: [40, 40], hidden: [300]}

configs: 40      # configs to try for each learner
seeds: 10        # runs of each config, scored on validation data
final_seeds: 10  # test seeds for each winner and each reference, scored on test data
resources: {cpu: 1, gpu: 0.25}

learners:
  metabgd:
    lambda_in: {low: 0.008, high: 0.5, log: true}
    sigma_0: &sigma_0 {low: 0.01, high: 0.09, log: true}
    eta: &eta {low: 6, high: 1500, log: true}
    reference: paper
  metacog:
    lambda_in: {low: 2.5, high: 150, log: true}
    sigma_0: *sigma_0
    eta: &large_eta {low: 80, high: 12000, log: true}
    gamma: {low: 1e-7, high: 1e-2, log: true}
    weight_scale: 1.8      # compensates for masks that start at 0.5
    inner_reduction: mean  # lets one range of lambda_in serve every batch size
    clip: 0.5              # keeps a large outer step from erasing earlier alphabets
    reference: {weight_scale: 1, inner_reduction: sum, clip: 5}
  metaella:
    lambda_in: {low: 0.1, high: 100, log: true}
    sigma_0: {low: 0.012, high: 0.12, log: true}
    eta: *large_eta
    mu: {low: 1e-4, high: 0.1, log: true}
    inner_clip: 0.25       # allows the large inner steps that give each alphabet its own task code
    first_order: true      # is faster, and recalls earlier alphabets just as well
    dictionary_scale: 1.4  # compensates for a task code that starts at 0.1
    clip: 0.22             # as for MetaCoG
    reference: {inner_clip: null, first_order: false, dictionary_scale: 1, clip: 5}
  bgd: &bgd
    sigma_0: *sigma_0
    eta: *eta
    clip: 5                # allows the large steps with which BGD relearns an alphabet from the context batch
    reference: {clip: null}
  bgd_multihead: *bgd      # the oracle: the only learner that is given the task id
  adam: {}

profiles:
  quick:  # five alphabets of ten characters on a small CNN, with narrower ranges to suit its fewer configs
    benchmark: {tasks: 5, characters: 10, epochs: 17, batch_size: 32, channels: [8, 8], hidden: [64]}
    configs: 16
    racing: true
    final_seeds: 5
    resources: {gpu: 0}
    learners:
      metabgd:
        lambda_in: {low: 0.012, high: 0.2, log: true}
        sigma_0: &quick_sigma_0 {low: 0.015, high: 0.06, log: true}
        eta: {low: 35, high: 500, log: true}
        <<: &few_samples {samples: 2, antithetic: true}
      metacog:
        lambda_in: {low: 4, high: 60, log: true}
        sigma_0: {low: 0.0125, high: 0.05, log: true}
        eta: {low: 550, high: 8000, log: true}
        gamma: {low: 1e-6, high: 3e-3, log: true}
        <<: *few_samples
      metaella:
        lambda_in: {low: 0.3, high: 30, log: true}
        sigma_0: {low: 0.02, high: 0.08, log: true}
        eta: {low: 350, high: 5500, log: true}
        <<: *few_samples
      bgd: &quick_bgd
        sigma_0: *quick_sigma_0
        eta: {low: 50, high: 750, log: true}
        <<: *few_samples
      bgd_multihead: *quick_bgd
