benchmark: {name: omniglot, tasks: 10, epochs: 200}
configs: 40
seeds: 10
resources: {cpu: 1, gpu: 0.25}
learners:
  metacog:
    lambda_in: {low: 0.1, high: 100, log: true}   # a range is searched
    inner_reduction: {choices: [mean, sum]}       # so is a choice
    inner_steps: 5                                # a value is fixed
    reference: paper                              # Table 2 runs beside the winner
  adam: {}                                        # nothing to search: fresh seeds only
profiles:
  quick: {configs: 12, seeds: 2, resources: {gpu: 0}, benchmark: {tasks: 3}}
