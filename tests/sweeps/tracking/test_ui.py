"""The real MLflow server in a real browser."""

import os
import re

from playwright.sync_api import expect, sync_playwright

from tests.helpers import mlflow_ui

OFFLINE = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def test_configs_can_be_compared_and_a_figure_opened(swept, program):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=60_000)
    with mlflow_ui(swept.output) as links, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE, chromium_sandbox=os.geteuid() != 0)
        page = browser.new_page(viewport={"width": 1500, "height": 1100})
        page.set_default_timeout(60_000)
        page.goto(links["space-full"])
        for name in ("metabgd #0", "metabgd #1", "metabgd #2"):
            index = page.get_by_role("row").filter(has=page.get_by_text(name, exact=True)).get_attribute("row-index")
            page.locator(f'[row-index="{index}"] input[type=checkbox]').first.check()
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_text("Comparing 3 Runs").first).to_be_visible()
        expect(page.locator(".parcoords .axis-title", has_text="eta").first).to_be_attached()

        page.goto(links["space-full"])
        page.get_by_role("link", name="report", exact=True).click()
        page.get_by_role("tab", name="Artifacts").click()
        for entry in ("report", "figures", "tasks_at_end.png"):
            page.locator(f'[artifact-name="{entry}"]').click()
        figure = page.locator(".artifact-right img, .mlflow-artifact-right img").first
        expect(figure).to_have_attribute("src", re.compile("^(data|blob):"))
        assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
