"""Drives the flame graph page in headless Chromium, with real mouse and key events."""

import json
import os
import re
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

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
        address = where if isinstance(where, str) else where.as_uri()
        self.opened.append(address.partition("#")[0])
        if "#" in address:
            self.driver.get("about:blank")  # or the page that is open might only be scrolled
        self.driver.get(address)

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

    def point_at_lane(self, lane, fraction):
        """Returns the tooltip's lines."""
        width = self.find("#lanes-canvas").rect["width"]
        self.mouse("mouseMoved", "#lanes-canvas", fraction * width, 18 * lane + 8)
        return self.tooltip()

    def lanes(self):
        """The name of each lane in view, and whether it is ticked; None for partly."""
        return [tuple(lane) for lane in self.evaluate("""[...document.querySelectorAll('.lane')]
            .map(({ children: [box, name] }) =>
                [name.textContent, box.indeterminate ? null : box.checked])""")]

    def wheel(self, selector, fraction, across=0, down=0, control=False):
        corner = self.find(selector).rect
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": "mouseWheel", "x": corner["x"] + fraction * corner["width"],
            "y": corner["y"] + 8, "deltaX": across, "deltaY": down, "modifiers": 2 * control})

    def press(self, keys, holding=None):
        """To whatever has the focus."""
        actions = ActionChains(self.driver)
        if holding:
            actions.key_down(holding).send_keys(keys).key_up(holding)
        else:
            actions.send_keys(keys)
        actions.perform()
        self.evaluate("0")

    def erase(self, selector):
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE)

    def wait_for(self, expression):
        WebDriverWait(self.driver, 60, 0.02).until(lambda _: self.evaluate(expression))

    def clipboard(self):
        """Pastes it into a field that is then removed."""
        self.evaluate("""(window.was = document.activeElement, document.body.prepend(
            window.field = element('textarea', { style: 'position: fixed' })), field.focus(),
            field.onkeydown = event => event.stopPropagation())""")
        self.press("v", holding=Keys.CONTROL)
        return self.evaluate("(field.remove(), was.focus(), field.value)")
