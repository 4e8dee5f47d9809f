benchmark: {name: sine, tasks: 2, iterations: 3, batch_size: 8, hidden: [4]}
configs: 2
seeds: 1
final_seeds: 1
learners:
  replay: {method: replay.py:Replay, lr: {low: 0.001, high: 0.1, log: true}}
