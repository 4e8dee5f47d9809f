# Section 5.1 at the paper's full scale, with Table 2's values. BGD has the meta learners' clip; in sine_bgd.yaml, none.
benchmark: sine
final_seeds: 10
learners: {metabgd: {}, metacog: {}, metaella: {}, bgd: {clip: 10}, adam: {}}
