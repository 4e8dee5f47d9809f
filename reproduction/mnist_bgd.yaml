# Section 5.2's BGD as the paper has it, with no clip, on the stream and seeds of mnist_table2.yaml.
benchmark: mnist
final_seeds: 3
learners:
  bgd: {samples: 2, antithetic: true}
