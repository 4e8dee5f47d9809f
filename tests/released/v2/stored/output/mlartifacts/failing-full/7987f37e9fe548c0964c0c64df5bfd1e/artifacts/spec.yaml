format: 2
name: failing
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
  raising:
    method: fragile.py:Fragile
    fault:
      choices: [none, raises]
  dying: {method: fragile.py:Fragile, fault: exits}
provenance:
  sweep_id: f7bd269bcfb3
  profile: full
  loss: mse
  trivial_score: 4.0
  steps: 6
  data: ''
  data_notes: []
  benchmark_code: [206aa0baed612de5]
  learner_code:
    raising: [a5de38f01b397bb4]
    dying: [a5de38f01b397bb4]
  results_version: 2
  versions: {python: 3.11.7, tacl-sweeps: 0.1.0, torch: 2.14.1, llvmlite: 0.50.0, numpy: 2.4.6, ray: 2.61.0, optuna: 
      5.1.0, mlflow: 3.18.2, pyarrow: 26.0.1}
  commit: null
  validation_data: ''
  added_values: {}
  added_benchmark_values: {}
  revisions: {}
  revision: {}
