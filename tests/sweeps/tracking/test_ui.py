"""Tests of `python -m sweeps ui` and of the saved views, with MLflow's real server and a real browser."""

import csv
import os
import re
import shutil
from statistics import median
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import ETA, mlflow_ui
from tests.local_sweeps import command
from tests.sweeps.report.made_up import DIVERGED, made_up_results
from tests.sweeps.test_sweep import table_rows
from tests.sweeps.tracking.test_summary import mirrored

# These keep Chromium from reaching anything but loopback.
OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
TIMEOUT_MILLISECONDS = 60_000
AWKWARD_LABEL = """<b>it's "$5" | *x* [a](b) & ~"""
RACED_CONFIGS = 12


@pytest.fixture(scope="module")
def ui(swept, program, tmp_path_factory):
    """A browser, and the links to a store with the real sweep, a made-up race, and a comparison of the two."""
    output = shutil.copytree(swept.output, tmp_path_factory.mktemp("ui") / "out")
    learners = {AWKWARD_LABEL: {"method": "bgd", "eta": ETA, "clip": {"choices": [None, 10]}}}

    def score(job, values):
        return DIVERGED if job.config == 3 else 1.0 + job.config

    mirrored(made_up_results(output / "raced", learners, score, configs=RACED_CONFIGS, seeds=3, racing=True))
    command("compare", output / "space-full", output / "raced")

    chromium = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with mlflow_ui(output) as links, sync_playwright() as playwright:
        can_sandbox = os.geteuid() != 0  # Chromium's sandbox doesn't start as root.
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS, chromium_sandbox=can_sandbox)
        context = browser.new_context(viewport={"width": 2200, "height": 1300})
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        yield SimpleNamespace(context=context, links=links)


@pytest.fixture
def open_link(ui):
    """A function that opens a link that `ui` has printed or, given a name, a link in that experiment's description."""

    def open_link(name, link_in_description=None):
        page = ui.context.new_page()
        page.goto(ui.links[name])
        if link_in_description:
            page.locator('[data-component-id$="metadata_editor.expand_button"]').click()
            with page.expect_popup() as popup:
                page.get_by_role("link", name=link_in_description, exact=True).click()
            page.close()
            return popup.value
        return page

    yield open_link
    for page in ui.context.pages:
        page.close()


def column(page, name, rows):
    """Return the texts of a column of the runs table from top to bottom, once it has that many rows."""
    expect(page.locator(".ag-center-cols-container .ag-row")).to_have_count(rows)
    header = page.locator(".ag-header-cell").filter(has=page.get_by_text(name, exact=True))
    column_id = header.get_attribute("col-id")
    cells = [page.locator(f'[row-index="{row}"] [col-id="{column_id}"]') for row in range(rows)]
    return [cell.inner_text().splitlines()[-1] for cell in cells]  # A run's name follows its colour.


def test_the_link_that_the_sweep_printed_is_that_of_the_main_view(swept, ui):
    (link,) = re.findall(r"http://127.0.0.1:5000/(\S+)", swept.printed)
    assert ui.links["space-full"].endswith(link)


def test_the_main_view_has_a_row_for_each_learner_best_first(swept, open_link):
    with (swept.folder / "report" / "tables" / "results.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["values"] != "Table 2"]
    rows.sort(key=lambda row: (not row["rank"], float(row["geo. mean"])))
    names = {"metabgd": "MetaBGD", "adam": "Adam", "bgd_multihead (oracle)": "Multi-head BGD (oracle)"}
    page = open_link("space-full")
    assert column(page, "Run Name", 3) == [names[row["learner"]] for row in rows]
    for name, heading in (("test_score", "geo. mean"), ("test_geo_sd", "geo. SD")):
        assert list(map(float, column(page, name, 3))) == pytest.approx([float(row[heading]) for row in rows], rel=1e-3)
    assert any(text.startswith("lr = 0.001") for text in column(page, "values", 3))
    assert column(page, "verdict", 3)[-1] == "upper bound"


def test_the_curves_view_has_the_median_of_each_learner_on_a_log_axis(swept, open_link):
    page = open_link("space-full", "Curves")
    plot = page.locator(".js-plotly-plot").first
    expect(plot.locator(".scatterlayer .trace")).to_have_count(2 * 3)  # MLflow draws a faint line under each.
    lines = plot.evaluate("plot => Object.fromEntries(plot.data.map(line => [line.name, Array.from(line.y)]))")
    points = table_rows(swept, "curves", learner="adam", curve="online")
    steps = sorted({point["step"] for point in points})
    medians = [median(point["score"] for point in points if point["step"] == step) for step in steps]
    assert lines.keys() == {"MetaBGD", "Adam", "Multi-head BGD (oracle)"}
    assert lines["Adam"] == pytest.approx(medians)
    assert plot.evaluate("plot => plot.layout.yaxis.type") == "log"


def test_the_diagnostics_view_has_a_chart_for_each_diagnostic(swept, open_link):
    page = open_link("space-full", "Diagnostics")
    names = {row["curve"] for row in table_rows(swept, "curves")} - {"online", "replay"}
    expect(page.get_by_text(re.compile(rf"Diagnostics\s*\({len(names)}\)")).first).to_be_visible()
    expect(page.locator(".js-plotly-plot").first.locator(".scatterlayer .trace").first).to_be_attached()


def test_a_search_view_draws_every_raced_config_across_the_page(open_link):
    page = open_link("raced", f"Search: {AWKWARD_LABEL}")
    chart = page.locator(".parcoords")
    expect(chart.locator(".dimension .label")).to_have_text(["log10_eta", "choice_clip", "log10_score"])
    expect(chart.locator(".dimension").nth(1).locator(".tick")).to_have_count(2)
    assert chart.bounding_box()["width"] > 0.6 * page.viewport_size["width"]
    page.locator('label:has(input[value="TABLE"])').click()  # The same runs, as a table.
    scores = list(map(float, column(page, "search_score", RACED_CONFIGS)))
    assert scores[:-1] == pytest.approx([1, 2, 3, *range(5, RACED_CONFIGS + 1)])


def test_the_description_has_the_table_and_keeps_a_label_as_text(open_link):
    page = open_link("raced")
    page.locator('[data-component-id$="metadata_editor.expand_button"]').click()
    expect(page.locator("table td").nth(1)).to_have_text(AWKWARD_LABEL)
    expect(page.get_by_text(f"{AWKWARD_LABEL} has a test MSE of 1.00")).to_be_visible()
    expect(page.get_by_text("tacl-sweeps:")).to_have_count(0)


def test_a_comparison_has_a_row_for_each_learner_in_each_sweep(open_link):
    assert sorted(column(open_link("comparison"), "sweep", 4)) == ["raced", *["space-full"] * 3]


def test_the_links_of_the_uploaded_report_work(swept, open_link):
    report = open_link("space-full", "Report").frame_locator("iframe")
    report.get_by_role("link", name="LaTeX").first.click()
    expect(report.locator("pre:visible")).to_have_text((swept.folder / "report/tables/results.tex").read_text())
    report.get_by_role("link", name="Audit").click()
    expect(report.get_by_role("heading", name="Audit")).to_be_in_viewport()
    dead_links = (
        "() => [...document.links].filter(link => !document.getElementById(link.getAttribute('href').slice(1)))"
    )
    assert report.locator("body").evaluate(dead_links) == []


def test_a_figure_of_the_report_can_be_opened(open_link):
    page = open_link("space-full", "Report")
    for artifact in ("figures", "tasks_at_end.png"):
        page.locator(f'[artifact-name="{artifact}"]').click()
    figure = page.locator(".artifact-right img, .mlflow-artifact-right img").first
    expect(figure).to_have_attribute("src", re.compile("^(data|blob):"))
    assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
