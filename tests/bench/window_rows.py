"""The rows that time reading recordings, on this machine's processor, over made-up events."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from machines import TOP
from replay_rows import timed
from report import milliseconds

sys.path.append(str(TOP / "tests/host/viewers"))
from scene import Scene  # noqa: E402

MINUTE = 6000
THREADS = 200
BUSY_FROM, BUSY_MINUTES = 840, 5


def day():
    """Outside the window the threads sleep: those files are not decoded anyway."""
    scene = Scene("server")
    chance = random.Random(1)
    stacks = [[f"f{depth}_{number >> (9 - depth // 3)}" for depth in range(30)]
              for number in range(512)]
    for _ in range(THREADS):
        thread = scene.thread("worker")
        thread.spend(BUSY_FROM * MINUTE, "sleeping", stacks[0])
        while thread.tick < (BUSY_FROM + BUSY_MINUTES) * MINUTE:
            thread.spend(chance.randint(1, 39), "sleeping", chance.choice(stacks))
        thread.spend(1440 * MINUTE - thread.tick, "sleeping", stacks[0])
    return scene


def best(*arguments):
    return min(timed([TOP / "wtread", "-q", *arguments]) for _ in range(9))


def window(machine, report, _):
    """Five minutes out of a day's 1,440 recordings, at 1,000 changes a second"""
    subprocess.run(["make", "-s", "-C", TOP, "build/host/play"], check=True)
    with tempfile.TemporaryDirectory() as name:
        whole, folder = Path(name, "day.wt"), Path(name, "day")
        subprocess.run([TOP / "build/host/play", whole], input=day().encode(), check=True)
        timed([TOP / "wtread", "-q", "-i", whole, "--every=1m", "-o", folder / "%s.wt"])
        alone = best("-i", *sorted(folder.iterdir())[BUSY_FROM:][:BUSY_MINUTES])
        chosen = best("-i", folder, "--from", f"{BUSY_FROM}m", "-d", f"{BUSY_MINUTES}m")
    if chosen[1] != alone[1]:
        raise subprocess.SubprocessError("the window differs from its five files")
    ratio = chosen[0] / alone[0]
    report.figure("the five files alone", milliseconds(alone[0]))
    report.goal("the window against those", f"{ratio:.2f}x", "at most 1.5x", ratio <= 1.5)
