# Does it matter what the search sees? Four learners on a short sine stream, tuned on all five tasks or on the first two.
# Each search is repeated five times, so that the intervals include its luck. The ranges are those of sine_appendix.yaml.
benchmark: {name: sine, tasks: 5, iterations: 300, batch_size: 32}
vary: {tune_on: [whole_stream, {first_tasks: 2}]}
searches: 5
configs: 26
seeds: 10
final_seeds: 10
racing: true
learners:
  metabgd:
    lambda_in: {low: 0.003, high: 0.5, log: true}
    <<: &common
      sigma_0: {low: 0.005, high: 0.2, log: true}
      eta: {low: 0.5, high: 1000, log: true}
      samples: 4
  metacog:
    lambda_in: {low: 0.05, high: 50, log: true}
    gamma: {low: 1e-8, high: 1e-3, log: true}
    <<: *common
  bgd:
    clip: {choices: [null, 10]}
    <<: *common
  er: {lr: {low: 0.001, high: 0.3, log: true}, capacity: 500, replay_size: 32}
