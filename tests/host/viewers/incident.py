"""For the tests of idle threads, timelines, differences and triggers: scenes as files."""

import os
import subprocess
from collections import Counter
from datetime import datetime

from consumers import ROOT

MINUTE = 6000  # ticks


def save(scene, path, at=None):
    """`at` is the start in ISO form. Each start makes a run of its own."""
    if at:
        start_ns = round(datetime.fromisoformat(at).timestamp() * 1000) * 10**6
        scene.begin = (*scene.begin[:2], start_ns, start_ns // 7, *scene.begin[4:])
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([ROOT / "build/host/play", path], input=scene.encode(), check=True, timeout=120)
    return path


def wtread(*arguments, status=0, zone="UTC", **how):
    """Standard output and standard error, under --quiet."""
    done = subprocess.run([ROOT / "wtread", "-q", *arguments], capture_output=True, timeout=120,
                          env={**os.environ, "TZ": zone}, **how)
    assert done.returncode == status, done.stderr
    return done.stdout.decode(), done.stderr.decode()


def refusal(*arguments, status=1, **how):
    output, message = wtread(*arguments, status=status, **how)
    assert output == "" and message.count("\n") == 1
    return message


def ticks_by(field, folded):
    """By the frame at that index, where 0 is the thread."""
    totals = Counter()
    for line in folded.splitlines():
        frames, count = line.rsplit(" ", 1)
        totals[frames.split(";")[field]] += int(count)
    return totals
