"""--trigger, which works on a recording as it does live."""

import re
from datetime import datetime

import pytest

from incident import refusal, save, ticks_by, wtread
from scene import Scene

LENGTH = 30_000


def service(*stalls):
    """A thread for each stall (start, ticks), which otherwise works; and two that fire nothing."""
    scene = Scene("service")
    scene.thread("parked").spend(LENGTH, "sleeping", ["handle", "park"])
    timer = scene.thread("timer")
    for _ in range(LENGTH // 500):
        timer.spend(500, "sleeping", ["nap"])
    for i, (start, ticks) in enumerate(stalls):
        thread = scene.thread(f"worker-{i}")
        thread.spend(start, "running", ["handle"])
        thread.spend(ticks, "iowait", ["handle", "fsync"], syscall="fsync", waits_for="/db/log")
        if thread.tick < LENGTH:
            thread.spend(LENGTH - thread.tick, "running", ["handle"])
    return scene


def watch(scene, folder, *options, name="%M%S.wt"):
    """The (first, end) ticks of each file, and the messages."""
    source = save(scene, folder / "all.wt", "2026-12-29T14:00Z")
    messages = wtread("-i", source, "--trigger=2s", "-o", folder / "out" / name, *options)[1]
    windows = []
    for path in sorted((folder / "out").iterdir()):
        start, length = re.search(r", (\S+ \S+) UTC, ([\d.]+) s",
                                  wtread("-i", path, "--format=report")[0]).groups()
        offset = datetime.fromisoformat(start) - datetime(2026, 12, 29, 14)
        first = round(offset.total_seconds() * 100)
        windows.append((first, first + round(float(length) * 100)))
        assert wtread("-i", path, "--per-thread") == \
            wtread("-i", source, "--per-thread", "--from", f"{first}0ms", "-d", length)
    return windows, messages


@pytest.mark.parametrize("stalls, expected", [
    ([(10_000, 500)], [(7000, 10_700)]),
    ([(10_000, 200)], [(7000, 10_400)]),
    ([(10_000, 199)], []),
    ([(1000, 500)], [(0, 1700)]),
    ([(10_000, 500), (10_499, 300)], [(7000, 10_999)]),
    ([(10_000, 500), (10_500, 300)], [(7000, 10_700), (7500, 11_000)]),
    ([(10_000, 20_000)], [(7000, 13_200)]),
    ([(10_000, 20_000), (20_000, 300)], [(7000, 13_200), (17_000, 20_500)]),
    ([(29_700, 300)], [(26_700, LENGTH)]),
], ids=["one", "just long enough", "too short", "early", "overlapping", "one after the other",
        "endless", "another during an endless one", "at the end"])
def test_each_stall_gets_a_file_of_every_thread(stalls, expected, tmp_path):
    windows, messages = watch(service(*stalls), tmp_path, "--match=handle")
    assert windows == expected
    assert messages.count("triggered") == len(expected)
    assert messages.count("\n") == (len(expected) or 1)


def test_one_line_says_what_fired(tmp_path):
    windows, line = watch(service((10_000, 9000)), tmp_path, "--syscall=fsync", "--history=5s")
    what = "worker-0-100/102 iowait in fsync on /db/log for 2.00 s, in fsync < handle"
    assert windows == [(9500, 10_700)]
    assert line == f"wtread: triggered at 2026-12-29 14:01:42 +0000: {what}; " \
        f"writing {tmp_path}/out/0142.wt\n"
    assert f"trigger={what}" in wtread("-i", tmp_path / "out", "--format=report")[0]


def test_silence_is_explained(tmp_path):
    assert "none passed the filters" in watch(service(), tmp_path, "--thread=parked")[1]
    assert "the longest that ended took 5.00 s" in watch(service(), tmp_path, "--trigger=6s")[1]


def test_a_run_without_a_sleep(tmp_path):
    scene = Scene("service")
    thread = scene.thread("worker")
    for turns in 19, 30:
        thread.spend(1000, "sleeping", ["idle"])
        for i in range(turns):
            thread.spend(5, "running", [f"spin_{i}"])
            thread.spend(5, "runnable", [f"spin_{i}"])
    thread.spend(1000, "sleeping", ["idle"])
    windows, line = watch(scene, tmp_path, "--state=running", "--history=5s")
    assert windows == [(1690, 2690)] and "running for 2.00 s, in spin_20" in line


def test_a_wait_is_only_as_long_as_it_was_seen_to_be(tmp_path):
    for ticks, expected in (240, []), (241, [(7000, 10_441)]):
        scene = service((10_000, ticks))
        scene.look_at([10_190, 10_240])
        assert watch(scene, tmp_path / str(ticks), "--match=handle")[0] == expected


def test_plain_names_and_other_formats(tmp_path):
    scene = service((5000, 300), (15_000, 300), (25_000, 300))
    assert len(watch(scene, tmp_path, "--match=handle", name="stall.wt")[0]) == 3
    options = "-i", tmp_path / "all.wt", "--trigger=2s", "--match=handle"
    wtread(*options, "-o", tmp_path / "%M.folded", "-o", tmp_path / "%M.html")
    assert ticks_by(0, (tmp_path / "02.folded").read_text())["timer"] == 3500
    assert len(list(tmp_path.glob("*.html"))) == 3
    assert wtread(*options, "--format=report")[0].count("service on alpha") == 3


@pytest.mark.parametrize("options, word", [
    ("--history 1s", "add --trigger"), ("--trigger 0", "no time"),
    ("--trigger 1 --every 1m", "--every"), ("--trigger 1 --once", "--once"),
    ("--trigger 1 --slower-than 1", "--slower-than"), ("--trigger 1 --base a.wt", "--base"),
    ("--trigger 1 --format recording", "one stream"),
])
def test_bad_usage(options, word):
    assert word in refusal("-p", "1", *options.split(), status=2)
