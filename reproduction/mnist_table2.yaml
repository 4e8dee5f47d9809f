# Section 5.2 of He et al. 2019 at full scale, with the published values (their Table 2) and 3 test seeds instead of 10.
# It needs a GPU. `metaella_tuned` has the winner of a small search on a shorter stream (commit 6853fe3).
# ER is not in the paper, and is tuned.
benchmark: mnist
configs: 6
seeds: 1
final_seeds: 3
resources: {cpu: 1, gpu: 0.25}
learners:
  metabgd: {}
  metacog: {}
  metaella: {}
  metaella_tuned: {method: metaella, lambda_in: 0.0345, sigma_0: 0.0898, eta: 0.451, dictionary_scale: 3.32}
  bgd: {}
  adam: {}
  er: {lr: {low: 0.003, high: 0.5, log: true}, capacity: 500, replay_size: 128}
