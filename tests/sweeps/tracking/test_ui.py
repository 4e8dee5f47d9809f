"""Tests of `python -m sweeps ui`, with MLflow's real server and a real browser."""

import os
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import mlflow_ui

# These keep Chromium from reaching anything but loopback.
OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
TIMEOUT_MILLISECONDS = 60_000


@pytest.fixture(scope="module")
def open_experiment(swept, program):
    """A function that opens the link that `ui` prints for the sweep, and returns the browser's page."""
    chromium = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with mlflow_ui(swept.output) as links, sync_playwright() as playwright:
        can_sandbox = os.geteuid() != 0  # Chromium's sandbox doesn't start as root.
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS, chromium_sandbox=can_sandbox)
        page = browser.new_page(viewport={"width": 1500, "height": 1100})
        page.set_default_timeout(TIMEOUT_MILLISECONDS)

        def open_link():
            page.goto(links["space-full"])
            return page

        yield open_link


def test_configs_can_be_compared_by_their_hyperparameters(open_experiment):
    page = open_experiment()
    for name in ("metabgd #0", "metabgd #1", "metabgd #2"):
        index = page.get_by_role("row").filter(has=page.get_by_text(name, exact=True)).get_attribute("row-index")
        page.locator(f'[row-index="{index}"] input[type=checkbox]').first.check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("Comparing 3 Runs").first).to_be_visible()
    expect(page.locator(".parcoords .axis-title", has_text="eta").first).to_be_attached()


def test_a_figure_of_the_report_can_be_opened(open_experiment):
    page = open_experiment()
    page.get_by_role("link", name="report", exact=True).click()
    page.get_by_role("tab", name="Artifacts").click()
    for artifact in ("report", "figures", "tasks_at_end.png"):
        page.locator(f'[artifact-name="{artifact}"]').click()
    figure = page.locator(".artifact-right img, .mlflow-artifact-right img").first
    expect(figure).to_have_attribute("src", re.compile("^(data|blob):"))
    assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
