import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from demo.app import launch
from demo.guard import Caps
from demo.service import Service
from demo.store import shared_models


@pytest.fixture(scope="session")
def service():
    return Service(shared_models([]), Caps(upload_mb=20, rows=5000, models=2), "cpu")


@pytest.fixture(scope="session")
def served(service):
    page = launch(service)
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
def visit(browser, served):
    """Opens a new visitor's tab. A request that leaves the server is stopped and fails the test."""
    outside, contexts = [], []

    def visit(**options):
        contexts.append(context := browser.new_context(**options))
        context.route(
            lambda url: not url.startswith(served.local_url),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page = context.new_page()
        page.goto(served.local_url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert outside == []
