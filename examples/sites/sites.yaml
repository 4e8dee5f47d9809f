# A CSV file with one task for each value of its `site` column, which the learners never see.
# Create the data first: python examples/sites/make_data.py
benchmark: {name: table, path: sites.csv, target: concentration, task: site, iterations: 100, hidden: [32, 32]}

configs: 10
seeds: 2
final_seeds: 5

learners:
  metabgd:
    lambda_in: {low: 0.01, high: 0.5, log: true}
    eta: {low: 3, high: 1000, log: true}
    samples: 4
  adam: {lr: {low: 1e-4, high: 0.1, log: true}}
