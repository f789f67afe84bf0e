"""Headless Chromium, used as a person uses it: by the words on the page."""

import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement

from cluster import poll_until

T = TypeVar("T")

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1440,1200",
)

READ_TABLE = """
const title = [...document.querySelectorAll("h2")].find((one) => one.firstChild.textContent === arguments[0]);
const lines = [...(title?.closest(".card").querySelectorAll("tr") ?? [])];
const [headings, ...rows] = lines.map((line) => [...line.cells].map((cell) => cell.textContent));
return rows.map((row) => Object.fromEntries(row.map((cell, index) => [headings[index], cell])));
"""


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        for flag in (*FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
            options.add_argument(flag)
        options.accept_insecure_certs = True  # each test's cluster has an authority of its own
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.origins: set[str] = set()
        self.seen_requests: list[str] = []
        self.expected_errors: list[str] = []

    def open(self, origin: str, place: str = "") -> "Browser":
        self.origins.add(origin)
        self.driver.get(f"{origin}/#/{place}")
        return self

    def text(self) -> str:
        return self.driver.execute_script("return document.body.innerText")

    def wait_until(self, condition: Callable[[], T]) -> T:
        results = []

        def is_met() -> object:
            with suppress(exceptions.StaleElementReferenceException):
                results.append(condition())
                return results[-1]
            return False

        poll_until(is_met, self.text)
        return results[-1]

    def see(self, *phrases: str) -> "Browser":
        self.wait_until(lambda: all(phrase in self.text() for phrase in phrases))
        return self

    def all(self, selector: str) -> list[WebElement]:
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector: str) -> WebElement:
        return self.wait_until(lambda: self.all(selector))[0]

    def click(self, label: str) -> "Browser":
        """The first link or button whose text or label is this, or has an element with just that text."""
        named = f"[normalize-space()='{label}' or @aria-label='{label}' or *[.='{label}']]"
        path = f"//*[self::a or self::summary or self::button[not(@disabled)]]{named}"
        self.wait_until(lambda: any(not found.click() for found in self.driver.find_elements(By.XPATH, path)))
        return self

    def fill(self, **fields: object) -> "Browser":
        for name, value in fields.items():
            field = self.one(f"[name={name}]")
            if field.get_property("type") in ("file", "select-one"):
                field.send_keys(str(value))
            else:
                self.paste(field, str(value))
        return self

    def paste(self, field: WebElement, text: str) -> None:
        field.send_keys(Keys.CONTROL, "a")
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def rows(self, card: str) -> list[dict[str, str]]:
        """Of the table in the card with this title."""
        return self.driver.execute_script(READ_TABLE, card)

    def requests(self) -> list[str]:
        """The URLs that this test's pages have asked for."""
        for entry in self.driver.get_log("performance"):
            event = json.loads(entry["message"])["message"]
            if event["method"] == "Network.requestWillBeSent":
                self.seen_requests.append(event["params"]["request"]["url"])
        return self.seen_requests

    def leave(self) -> tuple[list[str], list[str]]:
        """Returns the console's unexpected messages, and the requests to other origins than those opened."""
        self.driver.get("about:blank")
        messages = [entry["message"] for entry in self.driver.get_log("browser")]
        errors = [message for message in messages if not any(part in message for part in self.expected_errors)]
        own = ("data:", "about:", *(origin + "/" for origin in self.origins))
        strays = [url for url in self.requests() if not url.startswith(own)]
        self.origins, self.seen_requests, self.expected_errors = set(), [], []
        return errors, strays
