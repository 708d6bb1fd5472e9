"""What each action on the flame graph page costs, at 1,000 and at 100,000 distinct stacks.

The figure is the CPU time of the page's main thread, from the input to the painted frame, so it
depends little on what else the machine is doing. "make bench-page" runs this.
"""

import subprocess
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from selenium.webdriver.common.keys import Keys

import scene as scenes
from browser import Page, start_chromium
from consumers import ROOT

SIZES = 1000, 100_000
ROUNDS = 3
STEPS = 10


class Meter:
    def __init__(self, page):
        self.page = page
        self.costs = defaultdict(list)

    def cpu_ms(self):
        # The first frame does the pending work; by the second it has been painted.
        self.page.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        metrics = self.page.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    @contextmanager
    def timing(self, action):
        start = self.cpu_ms()
        yield
        self.costs[action].append(self.cpu_ms() - start)

    def press(self, action, selector, x=5, y=5):
        corner = self.page.find(selector).rect
        with self.timing(action):
            for kind in "mousePressed", "mouseReleased":
                self.page.mouse_at(kind, corner["x"] + x, corner["y"] + y)


def use_graph(meter, page):
    graph = page.find("#graph").rect
    for step in range(STEPS):
        with meter.timing("hover"):
            page.mouse_at("mouseMoved", graph["x"] + 100 * step + 50, graph["y"] + 50)
    for step in range(1, STEPS + 1):
        with meter.timing("scroll"):
            page.driver.execute_script(f"byId('graph').scrollTop = {50 * step}")
    frame = page.box("layer4_0")
    meter.press("zoom in", "#graph", frame["x"] + frame["width"] / 2, frame["y"] - 50 * STEPS + 8)
    meter.press("zoom out", "#clear-zoom")

    page.find("#search").click()
    for key in "step2_7":
        with meter.timing("search, per key"):
            page.driver.execute_cdp_cmd("Input.insertText", {"text": key})
    assert page.text("#matched").endswith("(2.0%)")
    page.find("#search").send_keys(Keys.ESCAPE)


def use_switches(meter):
    for _ in range(2):
        meter.press("switch a state", "#state-sleeping")
        meter.press("switch a thread", ".lane input")
    meter.press("invert, first time", "#inverted")
    for _ in range(3):
        meter.press("invert again", "#inverted")


def use_timeline(meter, page):
    whole = page.total()
    lanes = page.find("#lanes-canvas").rect
    x, y = lanes["x"] + 10, lanes["y"] + 8
    page.mouse_at("mousePressed", x, y, held=True)
    for step in range(1, STEPS + 1):
        with meter.timing("drag a range, per move"):
            page.mouse_at("mouseMoved", x + 80 * step, y, held=True)
    page.mouse_at("mouseReleased", x + 80 * STEPS, y)
    assert 0 < page.total() < whole


def measure(page, folder, stacks):
    path = folder / f"{stacks}.html"
    subprocess.run([ROOT / "build/host/play", path], check=True, timeout=600,
                   input=scenes.large(stacks, shared=20).encode())
    meter = Meter(page)
    page.driver.execute_cdp_cmd("Performance.enable", {})
    for _ in range(ROUNDS):
        page.open(path)
        meter.costs["load"].append(meter.cpu_ms())  # the clock starts again with each document
        assert page.evaluate("page.profile.sampleCount") == stacks
        with meter.timing("nothing (the meter)"):
            pass
        use_graph(meter, page)
        use_switches(meter)
        use_timeline(meter, page)
    assert page.driver.get_log("browser") == []
    return meter.costs


def main():
    with tempfile.TemporaryDirectory() as folder:
        driver = start_chromium(Path(folder, "chromium"))
        try:
            small, large = (measure(Page(driver), Path(folder), stacks) for stacks in SIZES)
            print(f"Chromium {driver.capabilities['browserVersion']}, CPU milliseconds")
        finally:
            driver.quit()
    print(f"{'stacks':24}{SIZES[0]:>9,}{SIZES[1]:>9,}")
    print(f"{'':24}{'median':>9}{'median':>9}{'worst':>9}{'ratio':>9}")
    for action in large:
        few, many = median(small[action]), median(large[action])
        print(f"{action:24}{few:9.1f}{many:9.1f}{max(large[action]):9.1f}{many / few:9.1f}")


if __name__ == "__main__":
    main()
