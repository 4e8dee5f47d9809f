# Section 5.1 of He et al. 2019 at full scale, with the published values (their Table 2).
benchmark: sine
final_seeds: 10
learners: {metabgd: {}, metacog: {}, metaella: {}, bgd: {}, adam: {}}
