from sweeps import run_sweep

result = run_sweep("sine.yaml", profile="quick", learners=["bgd"], overrides={"configs": 4})
print(result.best, result.complete, result.folder)
runs = result.runs.to_pandas()  # result.runs and result.scores are pyarrow tables
