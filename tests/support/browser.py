"""Opens reports in the Chromium that is on the path."""

import contextlib
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        raise FileNotFoundError("Chromium is not on the path. On Debian: apt install chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_QUIET) as launched,
    ):
        yield launched


@contextlib.contextmanager
def opened(browser, path, width=1280, height=900, **options):
    """The page, once it is drawn. It is an error if it logs anything, throws, or asks for another file."""
    address = Path(path).resolve().as_uri()
    faults = []
    with browser.new_context(viewport={"width": width, "height": height}, offline=True, **options) as context:
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        wait_until_drawn(page)
        assert not faults, faults
        yield page
    assert not faults, faults


def wait_until_drawn(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
