# Section 5.1's BGD as the paper has it, with no clip, on the stream and seeds of sine_table2.yaml.
benchmark: sine
final_seeds: 10
learners: {bgd: {}}
