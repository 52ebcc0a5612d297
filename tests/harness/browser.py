"""Open a report in the system's Chromium, and note whatever the page should never do."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

# Chrome comes first, as Ubuntu's `chromium` can be a snap, which cannot read pytest's temporary files.
PROGRAMS = ("google-chrome", "chromium", "chromium-browser")
# Playwright turns off background networking itself. With no name resolving, nothing can leave the machine.
FLAGS = ("--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND")


@contextmanager
def chromium():
    if not (program := next(filter(None, map(shutil.which, PROGRAMS)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium or Chrome must be on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=FLAGS, chromium_sandbox=os.geteuid() != 0
        )
        yield browser
        browser.close()


class Tab:
    """`mishaps` gathers errors, dialogs, breaches of the policy, and requests for anything but the file."""

    def __init__(self, browser, **options):
        self.page = browser.new_page(viewport={"width": 1280, "height": 800}, **options)
        self.page.set_default_timeout(10_000)
        self.mishaps, self._address = [], None
        self.page.on("console", lambda message: self.mishaps.append(message.text))
        self.page.on("pageerror", lambda error: self.mishaps.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.mishaps.append(dialog.message), dialog.dismiss()))
        self.page.on("request", lambda sent: sent.url == self._address or self.mishaps.append(sent.url))

    def open(self, path):
        self._address = path.as_uri()
        self.page.goto(self._address)
        return self.page
