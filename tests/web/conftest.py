"""Headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# The shell is Chromium without its windows, and opens a page for a fifth of the work.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(require):
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    require(program, "Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


def is_local(url):
    return "127.0.0.1:" in url or url.startswith(("file:", "data:"))


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test on an exception, a policy breach or an outside request."""
    contexts, faults = [], []

    def open_page(url, routes=None, **settings):
        contexts.append(browser.new_context(reduced_motion="reduce", **settings))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: is_local(r.url) or faults.append(r.url))
        for pattern, handler in (routes or {}).items():
            page.route(pattern, handler)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
