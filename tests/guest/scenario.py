# SPDX-License-Identifier: GPL-2.0
"""Runs a script that prints one folded profile, with the functions of scenario.sh."""

import json
import re
from pathlib import Path

from arch import ARCH, ARM64
from folded import Profile

PRELUDE = Path(__file__).with_suffix(".sh").read_text()
FACT = re.compile(r"^fact (\w+)=(.*)\n", re.MULTILINE)

# Reading the C library's DWARF takes an emulated CPU longer than most of these tests do.
QUICK = "--no-inline"
MAIN = ("_start", "__libc_start_main", "main")
THREAD = ("thread_start" if ARCH == ARM64 else "*clone*", "start_thread")
SYSTEM_CALL = "do_el0_svc_[k]" if ARCH == ARM64 else "do_syscall_64_[k]"


def call(name):
    """The system call that the C library makes for this function. arm64 lacks the old ones."""
    newer = {"pause": "ppoll", "poll": "ppoll", "epoll_wait": "epoll_pwait"}
    return newer.get(name, name) if ARCH == ARM64 else name


class Run:
    def __init__(self, job):
        self.profile = Profile.parse(bytes(job.raw_stdout))
        self.facts = dict(FACT.findall(job.stderr))
        self.summary = FACT.sub("", job.stderr)

    @property
    def stats(self):
        """The counters that --stats prints."""
        return json.loads(self.summary.splitlines()[-1])

    def summary_percent(self, word):
        """The share that wtread's summary gives as lost, truncated or incomplete."""
        found = re.search(rf"([0-9.]+)% {word}", self.summary)
        assert found, f"no share of {word} samples in: {self.summary}"
        return float(found[1])


def play(guest, script, timeout=300):
    run = Run(guest.run(PRELUDE + script, timeout))
    print(run.profile, run.summary, sep="\n")  # shown if the test fails
    return run


def assert_all(profile, *frames, **conditions):
    """There are samples, and each has these frames and meets these conditions."""
    assert profile, f"no samples, where {frames} {conditions} were expected"
    others = profile.without(*frames, **conditions)
    assert not others, f"expected only {frames} {conditions} in {profile.total} ticks: {others}"


def captured(profile, at_least=50):
    """Leaves out the lost ticks, which a busy host causes. at_least percent must remain."""
    kept = profile.without(mark="lost")
    assert kept and 100 * kept.total >= at_least * profile.total, f"too much was lost: {profile}"
    return kept
