"""Runs that are too large for the page to show in full."""

import json
import re
import subprocess
from collections import Counter

import pytest

from consumers import ROOT

pytestmark = pytest.mark.xdist_group("viewers")


def wtread(*arguments):
    return subprocess.run([ROOT / "wtread", "-q", *arguments], capture_output=True, text=True,
                          check=True, timeout=300)


def make_page(folder, shape, *options):
    """Returns what wtread said. `shape` is the arguments of crowd."""
    subprocess.run([ROOT / "build/host/crowd", folder / "run.wt", *shape.split()],
                   check=True, timeout=300)
    return wtread("-i", folder / "run.wt", "-o", folder / "run.html", *options).stderr


def true_ticks(folder, *options):
    """By thread id, frames and state."""
    ticks = Counter()
    for line in wtread("-i", folder / "run.wt", "--per-thread", *options).stdout.splitlines():
        tid, frames, state, count = re.fullmatch(
            r"worker-1/(\d+);([^[ ]+)(?:;\[(\w+)\])? (\d+)", line).groups()
        ticks[int(tid), frames, state or "running"] += int(count)
    return ticks


def page_ticks(folder):
    data = json.loads(re.search(r"application/json>(.*?)</script>",
                                (folder / "run.html").read_text(), re.DOTALL)[1])
    paths, ticks = [], Counter()
    for distance, frame in zip(data["nodes"][::2], data["nodes"][1::2]):
        paths.append((paths[-distance] + ";" if distance else "") + data["frames"][frame][0])
    for thread in data["threads"]:
        for sample, weight in zip(thread["spans"][2::4], thread["weights"], strict=True):
            node, state = data["samples"][4 * sample + 2:4 * sample + 4]
            frames = paths[node].removesuffix(";[sleeping]")
            ticks[thread["tid"], frames, data["states"][state]] += weight
    return ticks


def summed(ticks, key):
    sums = Counter()
    for place, count in ticks.items():
        sums[key(*place)] += count
    return sums


def outer(frames):
    return tuple(frames.split(";", 4)[:4])


@pytest.mark.parametrize("shape, options, said, kept", [
    ("140000 1000 5000 0 0", [], "end in [merged]",
     lambda tid, frames, state: (tid, outer(frames), state)),
    ("70000 1000 2 1 0", ["--slower-than=20ms"], "share a lane",
     lambda tid, frames, state: (frames, state)),
    ("5000 1000 2 0 4000", [], "waited for is left out", lambda *all_of_it: all_of_it),
], ids=["stacks", "threads", "objects"])
def test_what_is_merged_is_said_and_the_rest_is_exact(tmp_path, shape, options, said, kept):
    assert said in make_page(tmp_path, shape, *options)
    assert summed(page_ticks(tmp_path), kept) == summed(true_ticks(tmp_path, *options), kept)


@pytest.mark.slow
def test_a_merged_page_says_so_and_weighs_a_range_exactly(tmp_path, page):
    said = make_page(tmp_path, "1400000 500 4 0 0")
    page.open(tmp_path / "run.html")
    assert page.text("#merged").removeprefix("Note: ").rstrip(".") in said
    ticks = true_ticks(tmp_path)
    assert page_ticks(tmp_path) == ticks and page.total() == ticks.total()
    assert page.lane_colour(0, 0.5)[3] == 255
    page.mouse("mouseMoved", "#lanes-canvas", 300, 8)
    assert "most often in" in page.tooltip()[1]
    page.drag(0, 0.37)
    start, end = page.evaluate("page.timeline.range")
    assert start == 0 and page.total() == true_ticks(tmp_path, "-d", f"{end * 10}ms").total()
