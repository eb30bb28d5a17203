import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import unavailable

PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    """For one module, since Playwright's event loop would be in the way of other tests."""
    if not (executable := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("the page is tested in Chromium, which is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog, or a request to anywhere but loopback."""
    page, faults = browser.new_page(viewport={"width": 1100, "height": 640}), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(r.url))
    yield page
    page.close()
    assert faults == []
