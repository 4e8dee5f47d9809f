"""Measure how well each learner recalls ten Omniglot alphabets, and what our additions to the paper contribute.

    python reproduction/omniglot_recall.py [ROW ...] [--seeds 1 2 3]

All runs are on validation data, with the stream of omniglot_tuning.yaml. The hyperparameters were picked within the
ranges of search_spaces/omniglot.yaml, and were not searched on this stream.
"""

import argparse
from itertools import combinations
from statistics import fmean

import torch

from tacl.catalog import BenchmarkChoice, Method
from tacl.core import Values, prepare_process
from tacl.experiment import Experiment, Run
from tacl.experiment.stream import context_batch
from tacl.learners.online import OnlineLearner

STREAM = {"epochs": 20, "batch_size": 48, "channels": [8, 16], "hidden": [100]}
SAMPLES = {"samples": 2, "antithetic": True}
BGD = {"sigma_0": 0.03, "eta": 220, "clip": 5}
METABGD = {"lambda_in": 0.08, "sigma_0": 0.03, "eta": 145}
METACOG = {
    "lambda_in": 30,
    "sigma_0": 0.025,
    "eta": 1600,
    "gamma": 1e-4,
    "weight_scale": 1.8,
    "clip": 0.5,
    "inner_reduction": "mean",
}
METAELLA = {
    "lambda_in": 3,
    "sigma_0": 0.04,
    "eta": 1000,
    "mu": 0.003,
    "inner_clip": 0.25,
    "clip": 0.22,
    "dictionary_scale": 1.4,
    "first_order": True,
}
# The learner and the hyperparameters for each row of the output. A name with a hyphen is an ablation.
ROWS: dict[str, tuple[str, Values]] = {
    "oracle": ("bgd_multihead", BGD),
    "bgd": ("bgd", BGD),
    "metabgd": ("metabgd", METABGD),
    "metacog": ("metacog", METACOG),
    "metacog-unscaled": ("metacog", METACOG | {"weight_scale": 1}),
    "metaella": ("metaella", METAELLA),
    "metaella-unclipped": ("metaella", METAELLA | {"inner_clip": None}),
    "metaella-short-step": ("metaella", METAELLA | {"inner_clip": None, "lambda_in": 0.005}),
}


def similarity_of_codes(run: Run) -> float:
    """Return the mean |cosine| between MetaELLA's codes, over all pairs of alphabets.

    At 1, all codes point the same way, and the dictionary acts as a single network.
    """
    learner = run.learner
    assert isinstance(learner, OnlineLearner)
    meta = learner.meta_model.layout.unflatten(learner.state["mean"])
    tasks = range(len(run.problem.tasks))
    contexts = (context_batch(run.problem, task, run.seed, run.problem.batch_size) for task in tasks)
    codes = [learner.what_how.what(learner.model, meta, context)["s"] for context in contexts]
    return fmean(abs(float(torch.cosine_similarity(a, b, 0))) for a, b in combinations(codes, 2))


def run_and_describe(learner: str, values: Values, seed: int) -> str:
    """Make one run, and return its accuracies as a line of text."""
    benchmark = BenchmarkChoice.named("omniglot", STREAM)
    method = Method.named(learner)
    experiment = Experiment(benchmark, method, method.values(values | SAMPLES, "omniglot"), seed, "validation")
    run = Run(experiment, benchmark.load(None).validation, full_evaluation=False)
    run.advance()
    result = run.result()
    if result.status != "ok":
        return f"diverged by step {run.step}"
    measurements = {
        "just learned": fmean(score or 0 for score in result.task_scores("learned")),
        "earlier alphabets at the end": fmean(score or 0 for score in result.task_scores("end")[:-1]),
        "all at the end": result.score,
    }
    if learner == "metaella":
        measurements["|cosine| of codes"] = similarity_of_codes(run)
    return ", ".join(f"{name} {value:.3f}" for name, value in measurements.items())


def main() -> None:
    """Run the chosen rows on each seed, and print a line for each run."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"by default all of: {', '.join(ROWS)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)}. Choose from: {', '.join(ROWS)}")
    prepare_process(threads=1, precision="float32")
    for row in arguments.rows or ROWS:
        learner, values = ROWS[row]
        for seed in arguments.seeds:
            print(f"{row}, seed {seed}: {run_and_describe(learner, values, seed)}", flush=True)


if __name__ == "__main__":
    main()
