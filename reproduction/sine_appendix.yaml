# The tuning of He et al. 2019 (appendix) on the sine stream of their section 5.1, at full scale.
# The ranges and the fixed values are those of search_spaces/sine.yaml. Every learner gets the same search budget.
benchmark: sine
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
      reference: paper
  metacog:
    lambda_in: {low: 0.05, high: 50, log: true}
    gamma: {low: 1e-8, high: 1e-3, log: true}
    <<: *common
  metaella:
    lambda_in: {low: 0.003, high: 1, log: true}
    mu: {low: 1e-4, high: 1, log: true}
    inner_clip: 0.25
    <<: *common
    reference: {inner_clip: null}
  bgd:
    clip: {choices: [null, 10]}
    <<: *common
  adam: {lr: {low: 1e-4, high: 0.1, log: true}}
  er: {lr: {low: 0.001, high: 0.3, log: true}, capacity: 500, replay_size: 128}
