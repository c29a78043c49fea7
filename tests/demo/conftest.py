import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from demo.app import launch
from demo.models import Models


@pytest.fixture(scope="session")
def served():
    page = launch(Models.open(device="cpu"))
    yield page
    page.close()


@pytest.fixture(scope="session")
def browser():
    names = [os.environ.get("RNNKIT_BROWSER", ""), "chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("RNNKIT_REQUIRE_BROWSER") else pytest.skip
        stop("No Chromium found: install it, or give its path in RNNKIT_BROWSER.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser, served):
    """A visitor's tab. Any request that leaves the server is stopped, and fails the test."""
    outside = []
    context = browser.new_context()
    context.route(
        lambda url: not url.startswith(served.local_url),
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    page = context.new_page()
    page.goto(served.local_url)
    yield page
    context.close()
    assert outside == []
