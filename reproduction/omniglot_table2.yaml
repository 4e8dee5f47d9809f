# Section 5.3 of He et al. 2019 at full scale, with the published values (their Table 2) and 3 test seeds instead of 10.
# It needs a GPU.
benchmark: omniglot
final_seeds: 3
resources: {cpu: 1, gpu: 0.25}
learners: {metabgd: {}, metacog: {}, metaella: {}, bgd: {}, bgd_multihead: {}, adam: {}}
