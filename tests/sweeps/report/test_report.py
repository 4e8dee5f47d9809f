import csv
import re
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from pyarrow import parquet

from sweeps.report import audit, result_tables, statistics
from sweeps.report.across import Across
from sweeps.report.comparison import Comparison
from sweeps.report.exports import write_tables
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.report.paper_table import paper_table
from sweeps.report.result_figures import ResultFigures
from sweeps.report.search_figures import SearchFigures
from sweeps.report.write import write_report
from sweeps.results import Results
from sweeps.search.planner import Planner
from sweeps.store import Journal, RunRecord
from sweeps.store.folder import Sweep, SweepFolder
from sweeps.store.workload import Workload
from tacl.experiment.evaluation import Score
from tacl.experiment.result import Result
from tests.helpers import ETA, TINY_SINE, spec_of

NAMES = ["<b>", "50%_a&b", "=1+1", r"[$\x$|λ 学"]


def made_up_sweep(folder, learners, score, stop_after=None, **options):
    spec = spec_of(
        {"benchmark": TINY_SINE, "learners": learners, "sampler": "random", "configs": 3, "seeds": 2, **options}
    )
    sweep = Sweep(SweepFolder(folder), spec, Workload(spec, "full", None).provenance, Journal(folder / "records.jsonl"))
    planner = Planner(Results.of(sweep))
    while len(sweep.records.runs) != stop_after and (job := planner.next_job()):
        value = score(job, sweep.records.config_of(job).values)
        planner.record(
            RunRecord(
                job, Result("ok", value, 1, online_steps=[1], online=[value]) if value else Result("diverged", 5.0, 1)
            )
        )
    return sweep


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


def test_statistics_give_students_own_figures():
    extra_sleep = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]  # Student 1908, from Cushny and Peebles
    assert statistics.paired_p_value(extra_sleep) == pytest.approx(0.002833, abs=1e-6)
    assert statistics.estimate(extra_sleep)[3:] == pytest.approx((0.70011, 2.45989), abs=1e-5)
    assert statistics.estimate([2.0] * 3)[3:] == (2, 2)
    assert statistics.holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])
    assert (statistics.paired_p_value([0.0] * 5), statistics.paired_p_value([1.0] * 4)) == (1, None)


@pytest.mark.parametrize(("final_seeds", "bold"), [(10, ["adam", "sgd"]), (3, [])])
def test_bold_marks_the_best_and_what_cannot_be_told_from_it(tmp_path, final_seeds, bold):
    def score(job, values):  # seeds differ far more than learners do, so only a paired test can tell
        gap = {
            "adam": 0,
            "sgd": 0.01 + 0.1 * (-1) ** job.seed,
            "mas": 0.2 + 0.01 * (job.seed % 2),
            "bgd_multihead": -0.5,
        }
        return (1 + job.seed % 10) * (1 + gap[job.learner])

    learners = {name: {} for name in ("adam", "sgd", "mas", "bgd_multihead")}
    table = result_tables.results(Comparison(made_up_sweep(tmp_path, learners, score, final_seeds=final_seeds)))
    assert sorted(table.rows[row][0] for row, _ in table.bold) == bold
    assert ("too few seeds" in table.note) == (not bold)


@pytest.mark.parametrize(("configs", "label"), [(1, "not tuned"), (2, "tuned")])
def test_a_learner_that_tried_one_config_is_not_called_tuned(tmp_path, configs, label):
    learners = {"bgd": {"eta": ETA, "reference": {"eta": 100}}}
    comparison = Comparison(made_up_sweep(tmp_path, learners, lambda _, values: values["eta"], configs=configs))
    table = result_tables.results(comparison)
    assert [row[1] for row in table.rows] == [label, "reference"]
    assert ("BGD was not tuned." in methods_paragraph(comparison)) == (configs == 1)
    assert ("Not tuned." in paper_table(comparison).note) == (configs == 1)
    assert any("the tuned MSE" in remark for remark in comparison.remarks()) == (configs == 2)


def test_fixed_values_that_the_reference_does_not_share_are_reported(tmp_path):
    learners = {"metaella": {"eta": ETA, "inner_clip": 0.25, "samples": 2, "reference": {"inner_clip": None}}}
    comparison = Comparison(made_up_sweep(tmp_path, learners, lambda _, values: values["eta"]))
    searched, fixed = result_tables.hyperparameters(comparison).rows
    assert searched[1] == "eta"
    assert fixed == ["metaella", "inner_clip", 0.25, None, "fixed; the reference has None"]
    assert "Unlike its reference, MetaELLA was tuned with inner_clip = 0.25." in methods_paragraph(comparison)


def test_a_log_range_between_two_powers_of_ten_has_labels_on_its_axis(tmp_path):
    learners = {"bgd": {"sigma_0": {"low": 0.015, "high": 0.06, "log": True}}}
    sweep = made_up_sweep(tmp_path, learners, lambda _, values: values["sigma_0"])
    (ax,) = next(picture for picture in SearchFigures(sweep) if picture.name == "score_by_hyperparameter").figure.axes
    assert {"0.02", "0.05"} <= {label.get_text() for label in ax.get_xticklabels()}


def test_diverging_is_last_and_never_bold_though_the_trivial_score_is_the_lowest_mean(tmp_path):
    scores = {"mas": 0, "adam": 8.0, "sgd": 30.0}
    sweep = made_up_sweep(
        tmp_path, {name: {} for name in scores}, lambda job, _: scores[job.learner] * (1 + job.seed % 2 / 9)
    )
    table = result_tables.results(Comparison(sweep))
    assert [(row[0], row[-1]) for row in table.rows] == [("mas", 3), ("adam", 1), ("sgd", 2)]
    assert table.bold == {(1, 2)}


def test_mse_is_reported_as_a_ratio_on_the_same_seeds(tmp_path):
    def score(job, values):
        return 10.0 ** -(job.seed % 4) * (1 if values["eta"] == 20.3049 else 0.4 * 2 ** (-1) ** job.seed)

    comparison = Comparison(made_up_sweep(tmp_path, {"bgd": {"eta": ETA, "reference": "paper"}}, score))
    # Half the ratios are 0.2 and half 0.8, so the interval is 0.4·2^(±2.262/3).
    assert comparison.remarks() == ["bgd: the tuned MSE is 0.4 times Table 2's, 95% interval 0.24 to 0.67."]
    assert result_tables.differences(comparison).rows[0][-1] == "A is better"


def test_a_reference_that_wins_is_not_compared_with_itself(tmp_path):
    learners = {"bgd": {"eta": {"low": 1, "high": 100}, "reference": "paper"}}
    # The search tries the reference first, so config 0 is the reference.
    sweep = made_up_sweep(tmp_path, learners, lambda job, _: 1.0 + job.seed % 2 + job.config, configs=2)
    assert Comparison(sweep).remarks() == ["bgd: the search found no better values than Table 2's."]


def test_a_winner_that_diverged_in_the_search_is_owned_up_to(tmp_path):
    sweep = made_up_sweep(tmp_path, {"bgd": {"samples": {"choices": [1, 2]}}}, lambda job, _: float(job.seed != 1))
    (warning,) = audit.warnings(sweep)
    assert "every config diverged or failed on some seed of the search, the winner on 1 of 2" in warning


def test_values_are_called_table_2_only_where_they_are(tmp_path):
    learners = {"bgd": {}, "metabgd": {"eta": 3}, "metacog": {"eta": ETA, "reference": "paper"}, "adam": {}}
    entries = Comparison(made_up_sweep(tmp_path, learners, lambda *_: 1.0)).entries
    assert [entry.values for entry in entries] == ["Table 2", "fixed", "tuned", "Table 2", "fixed"]


def test_the_recall_table_agrees_with_the_stored_scores(swept):
    scores = parquet.read_table(swept.folder / "scores.parquet").to_pandas()
    at_end = scores.query("learner == 'adam' and moment == 'end'")
    parts = ("task < 2 and adapted", "task < 2 and not adapted", "task == 2 and adapted")
    by_seed = [at_end.query(part).groupby("seed")["score"].mean() for part in parts]
    with (swept.folder / "report" / "tables" / "recall.csv").open() as file:
        (row,) = (row[1:] for row in csv.reader(file) if row[0] == "adam, fixed")
    assert list(map(float, row)) == pytest.approx([5, *(x for each in by_seed for x in (each.mean(), each.std()))])


def test_the_audit_warns_of_edges_and_of_total_divergence(tmp_path):
    learners = {"bgd": {"samples": {"low": 1, "high": 4}}, "metabgd": {"eta": ETA}}
    sweep = made_up_sweep(tmp_path, learners, lambda job, values: values["samples"] * (job.learner == "bgd"), configs=4)
    edge, diverged = audit.warnings(sweep)
    assert "the best samples, 1, is at the edge" in edge
    assert "metabgd: every config diverged, so there is no winner" in diverged
    write_tables(sweep)
    assert "metabgd" not in (tmp_path / "best.yaml").read_text()
    assert "for 1 config in" in audit.test_data_use(sweep)


def test_a_winner_that_diverges_on_fresh_seeds_is_named_in_the_warnings_and_the_figures(tmp_path):
    learners = {"bgd": {"samples": {"choices": [1, 2]}}}
    sweep = made_up_sweep(tmp_path, learners, lambda job, _: float(job.seed != 1001), final_seeds=3)
    (warning,) = audit.warnings(sweep)
    assert "bgd: the winner diverged on 1 of 3 fresh seeds" in warning
    (online,) = ResultFigures(Comparison(sweep))
    assert online.figure.axes[0].get_title() == "diverged: BGD 1/3"


def test_the_methods_paragraph_owns_up_to_earlier_ranges_and_winners(tmp_path):
    for eta in ({"low": 1, "high": 2}, {"low": 3, "high": 4}):
        sweep = made_up_sweep(tmp_path, {"bgd": {"eta": eta}}, lambda _, values: values["eta"])
    sweep = replace(sweep, spec=replace(sweep.spec, options=replace(sweep.spec.options, sampler="gp")))
    paragraph = methods_paragraph(Comparison(sweep))
    assert "6 configurations of η for BGD. All were drawn at random." in paragraph
    assert "2 successive winners of BGD" in paragraph
    assert "t-tests" not in paragraph


@pytest.mark.parametrize("stop_after", [0, 3])
def test_an_unfinished_sweep_gets_a_report_that_says_so(tmp_path, stop_after):
    sweep = made_up_sweep(tmp_path, {"bgd": {"eta": ETA}}, lambda *_: 1.0, stop_after)
    write_tables(sweep)
    write_report(sweep, Comparison(sweep))
    assert "bgd: unfinished" in (sweep.folder.report / "index.html").read_text()


@pytest.fixture(scope="module")
def hostile_report(tmp_path_factory):
    learners = {name: {"method": "bgd", "eta": ETA} for name in NAMES}
    sweep = made_up_sweep(
        tmp_path_factory.mktemp("hostile"), learners, lambda job, values: values["eta"] + job.seed % 7
    )
    write_report(sweep, Comparison(sweep))
    return sweep.folder.report


def test_names_stay_text_in_html_csv_and_markdown(hostile_report):
    page = Page(hostile_report / "index.html")
    assert set(NAMES) <= set(page.text)
    assert "b" not in {tag for tag, _ in page.tags}
    with (hostile_report / "tables" / "results.csv").open() as file:
        assert [row["learner"] for row in csv.DictReader(file)] == [*NAMES[:2], "'=1+1", NAMES[3]]
    assert r"| \<b\> |" in (hostile_report / "tables" / "results.md").read_text()


def test_the_latex_compiles(hostile_report, swept, program, tmp_path):
    tables = [
        path.read_text() for report in (hostile_report, swept.folder / "report") for path in report.glob("tables/*.tex")
    ]
    assert len(tables) == 15
    source = "\n".join(
        [
            r"\documentclass{article}\usepackage{booktabs}\begin{document}",
            "\\clearpage\n".join(tables),
            r"\end{document}",
        ]
    )
    (tmp_path / "paper.tex").write_text(source)
    latex = subprocess.run(
        [program("pdflatex"), "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True
    )
    assert latex.returncode == 0, latex.stdout[-2000:]
    assert not re.findall(r"Overfull \\hbox.*|Float too large.*", latex.stdout.decode(errors="replace"))


def test_the_page_is_self_contained_and_every_file_it_offers_exists(swept):
    page = Page(swept.folder / "report" / "index.html")
    figures = {attributes["id"] for tag, attributes in page.tags if tag == "figure"}
    assert figures >= {
        "tasks_at_end",
        "learned_and_end",
        "predictions",
        "replay",
        "matrix",
        "best_so_far",
        "score_by_hyperparameter",
    }
    assert all(attributes["src"].startswith("data:") for _, attributes in page.tags if "src" in attributes)
    assert all(
        (swept.folder / "report" / attributes["href"]).is_file() for _, attributes in page.tags if "href" in attributes
    )
    assert "0.0419985" in page.text  # Table 2, beside what was found


def test_the_methods_paragraph_names_each_sampler_that_proposed(tmp_path):
    for configs, sampler in ((3, "tpe"), (4, "gp")):
        sweep = made_up_sweep(tmp_path, {"bgd": {"eta": ETA}}, lambda _, v: v["eta"], configs=configs, sampler=sampler)
    assert (
        "2 were drawn at random, 1 was proposed by a tree-structured Parzen estimator and 1 was proposed by Gaussian"
        in methods_paragraph(Comparison(sweep))
    )


def test_the_main_table_is_as_papers_print_it(tmp_path):
    scores = {"derpp": 0.9, "metabgd": 0.5, "joint": 0.95}
    learners = {"derpp": {}, "metabgd": {"lambda_in": {"low": 1e-5, "high": 1, "log": True}}, "joint": {}}
    sweep = made_up_sweep(tmp_path, learners, lambda job, _: scores[job.learner] + job.seed % 2 / 50)
    comparison = Comparison(replace(sweep, provenance=replace(sweep.provenance, loss="cross_entropy")))
    latex = result_tables.results(comparison).latex()
    for line in (
        r"DER++ & \textbf{91.00 $\pm$ 1.05} \\",
        r"MetaBGD & 51.00 $\pm$ 1.05 \\",
        "Joint (bound) & 96.00",
        r"\label{",
    ):
        assert line in latex
    assert not re.search("profile|folder", latex)
    assert re.search(
        r"MetaBGD & \$\\lambda_\{in\}\$ & .* \$10\^\{-5\}\$ to 1", result_tables.hyperparameters(comparison).latex()
    )


def test_a_ranking_that_the_context_changes_is_pointed_out(tmp_path):
    def remarks(uncued):
        sweep = made_up_sweep(tmp_path, {"sgd": {}, "er": {}}, lambda *_: 1.0, final_seeds=1)
        for run, cued, without in zip(sweep.records.runs.values(), (1, 2), uncued, strict=True):
            run.result.scores[:] = [Score(0, "end", True, cued), Score(0, "end", False, without)]
        return Comparison(sweep).remarks()

    assert remarks((3, 4)) == []
    assert remarks((9, 4)) == [
        "The context changes the ranking at the end. With it: sgd 1, er 2. Without it: er 4, sgd 9."
    ]


def test_seeds_are_paired_across_sweeps_only_on_the_same_stream(tmp_path):
    sweeps = []
    for index, change in enumerate([{}, {"hidden": [4]}, {"batch_size": 4}]):
        (folder := tmp_path / str(index)).mkdir()
        score = lambda job, _: 2.0 ** (job.seed % 7) * (1 + index / 10 + job.seed % 2 / 100 * index)  # noqa: B023, E731
        sweeps.append(made_up_sweep(folder, {"adam": {}}, score, benchmark=TINY_SINE | change))
    across = Across(sweeps)
    assert across.results().header[1:] == [f"batch_size = {b}, hidden = {h}" for b, h in ((8, 8), (8, 4), (4, 8))]
    tests = [(test, p < 0.05) for *_, test, p in across.differences().rows]
    assert tests == [("paired", True), ("unpaired", False), ("unpaired", False)]
