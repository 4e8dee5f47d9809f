# The best config of each learner in finished-full. Run it like any other file.
# metabgd: config 0, validation MSE 4.196
format: 1
name: finished-full-best
benchmark:
  name: sine
  tasks: 2
  iterations: 3
  batch_size: 8
  hidden: [4]
  activation: tanh
  init: truncated_normal
  min_amplitude: 1.0
configs: 2
seeds: 2
final_seeds: 2
sampler: tpe
racing: false
configs_in_flight: 4
snapshot_seconds: 60.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  metabgd: {method: metabgd, inner_steps: 5, inner_reduction: mean, first_order: false, sigma_0: 0.0368604, eta: 5.05646,
    samples: 2, antithetic: false, outer_reduction: mean, clip: 10.0, lambda_in: 0.010297713679655252}
  bgd_multihead: {method: bgd_multihead, sigma_0: 0.024616, eta: 20.3049, samples: 2, antithetic: false, outer_reduction: 
      mean, clip: null}
