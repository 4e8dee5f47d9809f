# Section 5.1 at the paper's full scale, with Table 2's values. After sine_appendix.yaml it reuses all its runs.
benchmark: sine
final_seeds: 10
learners: {metabgd: {}, metacog: {}, metaella: {}, bgd: {}, adam: {}}
