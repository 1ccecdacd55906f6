"""Headless Chromium, for the tests of pages."""

import shutil
from contextlib import contextmanager

import pytest

DESKTOP, PHONE = {"width": 1200, "height": 900}, {"width": 390, "height": 800}


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
