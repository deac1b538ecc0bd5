"""A real Chromium, for the tests of the app and of the report."""

import shutil
from contextlib import contextmanager

import pytest

#: Neither waiting for work, nor with a chart still to draw.
SETTLED = "main:not(:has([data-waiting], figure.chart:not(.drawn, .later)))"
LAPTOP, TABLET = {"width": 1366, "height": 768}, {"width": 768, "height": 1024}
PHONE = {"width": 375, "height": 740}
#: Closes whatever it is put in, and would then show itself.
MARKUP = "</script></textarea>\"'><b id=broken>x</b><img src=x onerror=alert(1)>"


@contextmanager
def chromium():
    """Playwright's event loop would be in other tests' way, so keep it for one module at most."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def watched_page(browser, home, password=None):
    """A page that may log no error, and ask for nothing whose address does not start with `home`."""
    faults = []

    def on_request(request):
        if not request.url.startswith((home, "data:", "blob:")):
            faults.append(f"asked for {request.url}")

    def on_dialog(dialog):
        if dialog.type != "beforeunload":
            faults.append(f"opened a dialog: {dialog.message}")
        dialog.accept()

    with browser.new_context(
        viewport=LAPTOP, http_credentials=password and {"username": "", "password": password}
    ) as context:
        context.set_default_timeout(60_000)
        context.on("request", on_request)
        context.on("dialog", on_dialog)
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("weberror", lambda fault: faults.append(fault.error.message))
        yield context.new_page()
    assert faults == []


def settle(page):
    page.wait_for_selector(SETTLED)
    page.wait_for_load_state()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
