"""A run whose rate was lowered: every output says so, and claims no more than was seen."""

import random
import re
import subprocess
import sys
from bisect import bisect_right
from itertools import accumulate

import pytest

import scene as scenes
from conftest import EVERY_ENDING
from consumers import ROOT, pprof, pprof_top, run

sys.path.append(str(ROOT / "tests/host"))
import recording_spec  # noqa: E402

pytestmark = pytest.mark.xdist_group("viewers")

RATE = ("Rate lowered: every thread was sampled at 55.0 Hz of 100, at most 100 ms apart, "
        "but for [lost] ticks")
WAIT = re.compile(r"^([\d.]+) s(?: ± ([\d.]+) s)?  .* on wait (\d+)\n"
                  r"    from \+([\d.]+) s(?: ± ([\d.]+) s)? (.*)$", re.M)


@pytest.fixture(scope="module")
def lowered(record):
    """The server, looked at every tenth tick during its second half."""
    scene = scenes.server()
    scene.look_at([*range(500), *range(500, 1001, 10)])
    return record(scene, live=[*EVERY_ENDING, ".txt", ".waits"])


def test_a_recording_keeps_the_gaps(lowered):
    for ending, live in lowered.live.items():
        assert lowered.view(ending).read_bytes() == live.read_bytes(), ending
    for path in lowered.path, lowered.view(".wt"):
        assert recording_spec.gap_ticks(path.read_bytes()) == [
            tick for tick in range(500, 1000) if tick % 10]


def test_text_gives_the_rate(lowered, server):
    for ending in ".txt", ".waits", ".once":
        assert lowered.view(ending).read_text().splitlines()[1] == RATE
        assert "Rate" not in server.view(ending).read_text()
    assert "100 ms apart\n" in lowered.view(".txt", "--thread", "server").read_text()
    assert "Rate" not in lowered.view(".txt", "-d", "5").read_text()


def test_folded_keeps_its_counts_and_is_warned_of(lowered, server):
    done = subprocess.run([ROOT / "wtread", "-qi", lowered.path], capture_output=True, text=True)
    assert done.stdout == server.view(".folded").read_text()
    assert re.fullmatch(r"wtread: warning: .* 55\.0 Hz of 100.* \+5\.01 s to \+10\.00 s.*; .*\n",
                        done.stderr)


def test_pprof_gives_the_rate(lowered):
    assert RATE in pprof("-top", lowered.view(".pb.gz"))
    assert pprof_top(lowered.view(".pb.gz"))[0] == lowered.scene.total


def test_firefox_gives_the_rate(lowered, firefox):
    firefox.load(lowered.view(".firefox.json"))
    assert RATE in firefox.run("profile", "info")


def test_script_gives_the_rate(lowered, firefox):
    assert f"\n# {RATE}\n" in lowered.view(".perf").read_text()
    firefox.load(lowered.view(".perf"))
    assert sum(firefox.categories().values()) == lowered.scene.total


def test_the_page_gives_the_rate_and_margins(lowered, page):
    page.open(lowered.view(".html"))
    assert page.text("#rate") == f"{RATE}."
    page.mouse("mouseMoved", "#lanes-canvas", page.find("#lanes-canvas").rect["width"] * 0.7, 8)
    assert page.tooltip()[-1] == "iowait from 5.00 s ± 0.11 s for 4.00 s ± 0.11 s"


def test_rotated_files_have_their_own_rates_and_join_again(lowered, tmp_path):
    # The cuts at 3.33 s and 6.66 s fall before the gaps, and in the middle of one.
    run(ROOT / "wtread", "-qi", lowered.path, "--every", "3.33", "-o", tmp_path / "%s.wt",
        "-o", tmp_path / "%s.txt")
    parts = sorted(tmp_path.glob("*.wt"))
    for part, rate in zip(parts, [[], ["55.2"], ["9.9"], ["0.0"]], strict=True):
        for report in (part.with_suffix(".txt").read_text(),
                       run(ROOT / "wtread", "-qi", part, "--format=report")):
            assert re.findall(r"sampled at ([\d.]+) Hz", report) == rate
    joined = b"".join(part.read_bytes() for part in parts)
    for format, ending in ("report", ".txt"), ("waits", ".waits"):
        text = run(ROOT / "wtread", "-qi-", "--format", format, input=joined)
        assert text == lowered.view(ending).read_text()


def test_a_gap_does_not_reach_into_an_unrelated_recording(lowered, server):
    cut = lowered.view(".wt", "-d", "5.05").read_bytes()
    report = run(ROOT / "wtread", "-qi-", "--format=report", input=cut + server.path.read_bytes())
    assert f"sampled at {(1505 - 4) * 1000 // 1505 / 10} Hz" in report


@pytest.fixture(scope="module")
def sampled(record):
    """Waits of known lengths, one after another, and what looks at random gaps see of them."""
    chance = random.Random(1)
    edges = [0, *accumulate(chance.choice([2, 20, 200]) * chance.random() for _ in range(600))]
    steps = (chance.choice([1, 1, 5, 30]) for _ in range(10_000))
    looks = [tick for tick in accumulate(steps, initial=0) if tick + 1 < edges[-1]]
    scene = scenes.Scene("waits")
    thread, previous = scene.thread("waiter"), None
    for look, following in zip(looks, looks[1:]):
        number = bisect_right(edges, look + chance.random()) - 1
        if number != previous:
            thread.spend(0, "sleeping", ["main"], waits_for=f"wait {number}")
        thread.tick, previous = following, number
    scene.look_at(looks)
    return record(scene), [edge / 100 for edge in edges]


def listed(recording, threshold):
    text = recording.view(".waits", "--slower-than", threshold).read_text()
    return {int(found[2]): found for found in WAIT.findall(text)}


def test_margins_hold_the_true_start_and_length(sampled):
    recording, edges = sampled
    waits = listed(recording, "10ms")
    assert len(waits) > 300
    lengths = [float(found[0]) for found in waits.values()]
    assert lengths[0] == max(lengths)
    del waits[max(waits)]  # the profile ends before it does
    for number, (length, margin, _, start, start_margin, _) in waits.items():
        assert abs(edges[number + 1] - edges[number] - float(length)) <= float(margin or 0.02)
        assert abs(edges[number] - float(start)) <= float(start_margin or 0.01)
        assert float(margin or 0) <= 0.4
        assert not margin or len(margin.lstrip("0.")) <= 2


def test_one_long_look_does_not_make_a_long_wait(sampled):
    recording, edges = sampled
    waits = listed(recording, "200ms")
    lengths = dict(enumerate(end - start for start, end in zip(edges, edges[1:])))
    assert min(lengths[number] for number in waits) > 0.18
    assert {number for number, length in lengths.items()
            if length > 0.2 + 2 * 0.31 and number < max(waits)} <= waits.keys()
