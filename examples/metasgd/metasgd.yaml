# Compares a custom What & How (a way to adapt the network to the current task) with built-in learners, all tuned with
# the same budget. Running this file executes the code in metasgd.py.
benchmark: {name: sine, tasks: 4, iterations: 75, batch_size: 32}

configs: 12
seeds: 3
final_seeds: 5
racing: true

learners:
  Meta-SGD:
    method: metasgd.py:MetaSGD+bgd
    lambda_in: &lambda_in {low: 0.003, high: 0.3, log: true}
    eta: &eta {low: 3, high: 300, log: true}
    samples: 4
  metabgd: {lambda_in: *lambda_in, eta: *eta, samples: 4, inner_steps: 2}
  er: {lr: {low: 0.003, high: 0.3, log: true}}
