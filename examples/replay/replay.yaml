# A custom learner, tuned with the same budget and seeds as MetaBGD. Running this file executes the code in replay.py.
benchmark: {name: sine, tasks: 4, iterations: 75, batch_size: 32}

configs: 10
seeds: 2
final_seeds: 5

learners:
  replay:
    method: replay.py:Replay
    lr: {low: 1e-3, high: 0.3, log: true}
    capacity: {low: 20, high: 2000, log: true}
  metabgd:
    lambda_in: {low: 0.003, high: 0.5, log: true}
    eta: {low: 0.5, high: 1000, log: true}
    samples: 4
