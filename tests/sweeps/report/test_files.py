"""The files of a report: the page, the escaping of users' names in each format, and what a rebuild replaces."""

import csv
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from sweeps.report.across import AcrossReport
from sweeps.report.exports import write_exports
from sweeps.report.write import write_comparison, write_report
from sweeps.results.across import AcrossSweeps
from sweeps.results.comparison import Comparison
from tacl import InputError
from tests.helpers import ETA
from tests.sweeps.report.made_up import made_up_results

AWKWARD_NAMES = ["<b>", "50%_a&b", "=1+1", r"[$\x$|λ 学"]


class Page(HTMLParser):
    """The tags and the pieces of text of a report's index.html."""

    def __init__(self, report):
        super().__init__()
        self.tags = []
        self.text = []
        self.feed((report / "index.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)

    def values_of(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


@pytest.fixture
def real_report(swept):
    return swept.folder / "report"


@pytest.fixture(scope="module")
def awkward_report(tmp_path_factory):
    learners = {name: {"method": "bgd", "eta": ETA} for name in AWKWARD_NAMES}
    folder = tmp_path_factory.mktemp("awkward")
    results = made_up_results(folder, learners, lambda job, values: values["eta"] + job.seed % 7)
    write_report(Comparison(results))
    return results.folder.report


@pytest.mark.parametrize("stop_after", [0, 3])
def test_an_unfinished_sweep_gets_a_report_that_says_so(tmp_path, stop_after):
    results = made_up_results(tmp_path, {"bgd": {"eta": ETA}}, stop_after=stop_after)
    write_exports(results)
    write_report(Comparison(results))
    assert "bgd: unfinished" in (results.folder.report / "index.html").read_text()


def test_names_are_escaped_in_html(awkward_report):
    page = Page(awkward_report)
    assert set(AWKWARD_NAMES) <= set(page.text)
    assert "b" not in {tag for tag, _ in page.tags}


def test_a_name_that_looks_like_a_formula_is_escaped_in_csv(awkward_report):
    with (awkward_report / "tables" / "results.csv").open() as file:
        assert {row["learner"] for row in csv.DictReader(file)} == {*AWKWARD_NAMES[:2], "'=1+1", AWKWARD_NAMES[3]}


def test_names_are_escaped_in_markdown(awkward_report):
    assert "| &#60;b&#62; |" in (awkward_report / "tables" / "results.md").read_text()


def test_the_latex_compiles_and_fits_the_page(awkward_report, real_report, program, tmp_path):
    tables = [path.read_text() for report in (awkward_report, real_report) for path in report.glob("tables/*.tex")]
    assert len(tables) == 17
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([preamble, "\\clearpage\n".join(tables), r"\end{document}"]))
    latex = subprocess.run(
        [program("pdflatex"), "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True
    )
    assert latex.returncode == 0, latex.stdout[-2000:]
    assert not re.findall(r"Overfull \\hbox.*|Float too large.*", latex.stdout.decode(errors="replace"))


def test_the_page_has_the_figures_of_the_results_and_the_search(real_report):
    figures = {attributes["id"] for tag, attributes in Page(real_report).tags if tag == "figure"}
    assert figures >= {"tasks_at_end", "learned_and_end", "predictions", "replay", "matrix"}
    assert figures >= {"best_so_far", "score_by_hyperparameter"}


def test_the_page_embeds_its_images(real_report):
    assert all(source.startswith("data:") for source in Page(real_report).values_of("src"))


def test_every_link_leads_to_a_file_or_to_a_part_of_the_page(real_report):
    page = Page(real_report)
    parts = {f"#{name}" for name in page.values_of("id")}
    assert [link for link in page.values_of("href") if link not in parts and not (real_report / link).is_file()] == []


def test_the_page_opens_with_the_answer_the_table_the_figure_and_the_contents(real_report):
    names = Page(real_report).values_of("id")
    assert names[:4] == ["answer", "results-table", "scores", "contents"]
    assert len(set(names)) == len(names)


def test_every_table_and_figure_that_is_written_is_on_the_page(real_report):
    links = set(Page(real_report).values_of("href"))
    assert {name for name in visible_files(real_report) if "/" in name} <= links


def test_he_et_al_are_mentioned_only_if_their_values_are_used(real_report, awkward_report):
    assert ["He et al" in "".join(Page(report).text) for report in (real_report, awkward_report)] == [True, False]


def test_the_page_shows_the_published_values(real_report):
    assert "0.0419985" in Page(real_report).text


def visible_files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize("from_earlier_release", [False, True])
def test_a_rebuild_removes_outdated_files_and_keeps_the_users(awkward_report, tmp_path, from_earlier_release):
    results = made_up_results(tmp_path, {"bgd": {"eta": ETA}}, stop_after=0)
    write_report(Comparison(results))
    report = results.folder.report
    rebuilt = visible_files(report)
    shutil.rmtree(report)
    shutil.copytree(awkward_report, report)
    if from_earlier_release:
        for hidden in report.glob(".*"):
            hidden.unlink()
    for path in report.rglob("*"):
        os.utime(path, (0, 0))
    own = {"figures/architecture.pdf", "tables/related_work.tex", "figures/online.pdf"}  # The last is an edit.
    for name in [*own, "tables/budget.tex"]:
        (report / name).write_text("mine")
    os.utime(report / "figures/online.pdf", (5, 5))
    os.utime(report / "tables/budget.tex", (-3600, -3600))  # An older file was moved there.
    assert "figures/online.png" in visible_files(report) - rebuilt

    (warning,) = write_report(Comparison(results))
    assert visible_files(report) == rebuilt | own | {"tables/budget.yours-1.tex"}
    assert (report / "tables/budget.yours-1.tex").read_text() == "mine"
    assert warning.endswith("Your version is now budget.yours-1.tex.")


def test_a_comparison_keeps_the_users_files_and_takes_no_folder_of_theirs(tmp_path):
    comparison = AcrossReport(AcrossSweeps([made_up_results(tmp_path / "sweep", {"adam": {}})]))
    paper = tmp_path / "paper"
    write_comparison(comparison, paper)
    written = visible_files(paper)
    own = {"figures/architecture.pdf", "tables/related_work.tex"}
    for name in own:
        (paper / name).write_text("mine")
    assert write_comparison(comparison, paper) == []
    assert visible_files(paper) == written | own
    with pytest.raises(InputError, match="holds other files"):
        write_comparison(comparison, paper / "tables")
