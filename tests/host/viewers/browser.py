"""Drives the flame graph page in headless Chromium, with real mouse and key events."""

import json
import os
import re
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--window-size=1280,900"]


def start_chromium(profile_folder):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + [f"--user-data-dir={profile_folder}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE", "performance": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    driver.get("about:blank")  # stops the start page, whose requests are not ours
    return driver


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.opened = []

    def open(self, where):
        """A path, or an address."""
        self.opened.append(where if isinstance(where, str) else where.as_uri())
        self.driver.get(self.opened[-1])

    def requests(self):
        """Every address that the tab has asked for since the last call, even if in vain."""
        events = (json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance"))
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]

    def evaluate(self, expression, *arguments):
        """The value once the page has drawn what is pending."""
        self.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.evaluate("document.querySelector(arguments[0]).innerText", selector)

    def group(self, value):
        Select(self.find("#grouping")).select_by_value(value)

    def total(self):
        return int(re.search(r"in ([\d,]+) sample", self.text("#total"))[1].replace(",", ""))

    def boxes(self):
        """What is laid out, a row at a time."""
        return self.evaluate("""page.graph.rows.map(row => row.map(box => ({
            name: page.graph.nameOf(box), ticks: page.graph.stacks.ticks(box),
            x: box.x, width: box.width, y: box.depth * ROW_HEIGHT })))""")

    def row(self, depth):
        return {box["name"]: box["ticks"] for box in self.boxes()[depth]}

    def box(self, name):
        """The widest box of that name."""
        return max((box for row in self.boxes() for box in row if box["name"] == name),
                   key=lambda box: box["width"])

    def colour(self, name):
        """Red, green and blue near the box's top right corner, where there is no text."""
        box = self.box(name)
        return self.evaluate("[...page.graph.canvas.getContext('2d').getImageData("
                             "arguments[0], arguments[1], 1, 1).data.slice(0, 3)]",
                             box["x"] + box["width"] - 4, box["y"] + 2)

    def lane_colour(self, lane, fraction):
        """Red, green, blue and opacity, that far along the timeline."""
        return self.evaluate("[...byId('lanes-canvas').getContext('2d').getImageData("
                             "page.timeline.width * arguments[1], "
                             "(arguments[0] + 0.5) * LANE_HEIGHT, 1, 1).data]", lane, fraction)

    def mouse(self, kind, selector, x, y, held=False):
        corner = self.find(selector).rect
        self.mouse_at(kind, corner["x"] + x, corner["y"] + y, held)

    def mouse_at(self, kind, x, y, held=False):
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": kind, "x": x, "y": y, "clickCount": 1,
            "button": "left" if held or kind != "mouseMoved" else "none", "buttons": int(held)})

    def hover(self, name):
        """Returns the tooltip's lines."""
        box = self.box(name)
        self.mouse("mouseMoved", "#graph-canvas", box["x"] + box["width"] / 2, box["y"] + 8)
        return self.tooltip()

    def tooltip(self):
        return [line.replace("\t", " ") for line in self.text("#tooltip").split("\n") if line]

    def click(self, name):
        box = self.box(name)
        for kind in "mousePressed", "mouseReleased":
            self.mouse(kind, "#graph-canvas", box["x"] + box["width"] / 2, box["y"] + 8)

    def drag(self, start, end):
        """Across the timeline, between two fractions of its width."""
        width = self.find("#lanes-canvas").rect["width"]
        self.mouse("mousePressed", "#lanes-canvas", start * width, 8, held=True)
        self.mouse("mouseMoved", "#lanes-canvas", end * width, 8, held=True)
        self.mouse("mouseReleased", "#lanes-canvas", end * width, 8)
