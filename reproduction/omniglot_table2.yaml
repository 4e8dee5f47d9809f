# Section 5.3 at the paper's full scale, with Table 2's values and 3 seeds for its 10. It needs a GPU.
benchmark: omniglot
final_seeds: 3
resources: {cpu: 1, gpu: 0.25}
learners: {metabgd: {}, metacog: {}, metaella: {}, bgd: {}, bgd_multihead: {}, adam: {}}
