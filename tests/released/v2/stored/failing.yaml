benchmark: {name: lines.py:Lines, steepest: 2}
seeds: 1
final_seeds: 1
sampler: grid
learners:
  raising: {method: fragile.py:Fragile, fault: {choices: [none, raises]}}
  dying: {method: fragile.py:Fragile, fault: exits}
