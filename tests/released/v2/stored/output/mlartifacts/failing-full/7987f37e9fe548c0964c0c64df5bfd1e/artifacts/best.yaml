# The best config of each learner in failing-full. Run it like any other file.
# raising: config 0, validation MSE 1.843
format: 2
name: failing-full-best
base_dir: /project
benchmark: {name: lines.py:Lines, steepest: 2.0, schedule: blocks, context_size: null}
configs: 40
seeds: 1
final_seeds: 1
score: adapted
sampler: grid
racing: false
search_seed: 0
time_limit: null
configs_in_flight: 4
precision: float32
snapshot_seconds: 60.0
stall_seconds: 600.0
storage_path: null
resources: {cpu: 1.0, gpu: 0.0}
learners:
  raising: {method: fragile.py:Fragile, fault: none}
  dying: {method: fragile.py:Fragile, fault: exits}
