# SPDX-License-Identifier: GPL-2.0
"""Real programs under load have complete stacks, and eu-stack sees the same frames."""

from pathlib import Path

import pytest
import reference
from guest import Shape
from programs import PROGRAMS
from scenario import QUICK, captured, play

SERVERS = Path(__file__).resolve().parents[2] / "build/real/root"
SECONDS = 20
SETUP = f"""
    servers={SERVERS}
    PATH=$servers/usr/bin:$servers/usr/sbin:$(echo $servers/usr/lib/postgresql/*/bin)
    PATH=$PATH:/opt/bin:/usr/bin:/usr/sbin:/busybox
    group=/sys/fs/cgroup/real
"""


def under_load(guest, program):
    return play(guest, SETUP + f"""
        {{ {program.prepare}; }} >&2
        mkdir $group
        (echo 0 >$group/cgroup.procs; exec {program.server}) >&2 &
        server=$!
        until {program.up} >/dev/null 2>&1; do kill -0 $server; sleep 1; done
        {program.load} >/dev/null &
        client=$!
        sleep 3
        wtread {QUICK} --per-thread --cgroup $group -d {SECONDS}
        kill $client
    """, timeout=1200).profile


def parked(guest):
    """Each thread's stack as wtread and as eu-stack see it, while it cannot move."""
    ours = play(guest, SETUP + f"""
        moving() {{
            for tid in $(cat $group/cgroup.threads); do cat /proc/$tid/stat; done |
                grep -qv ') [TZ] '
        }}
        sleep 2
        while moving; do kill -STOP $(cat $group/cgroup.procs) || true; sleep 0.5; done
        wtread {reference.WTREAD_OPTIONS} --cgroup $group -d 1
        for pid in $(cat $group/cgroup.procs); do
            {reference.EU_STACK} $pid || true
        done >eu-stack
    """, timeout=1200).profile
    return (reference.by_tid(captured(ours)),
            reference.parse_eu_stack(guest.read("eu-stack").decode()))


@pytest.mark.shape(Shape(memory=3072, shares=(str(SERVERS),)))
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name.split()[0])
def test_coverage(guest, program, record_property):
    everything = under_load(guest, program)
    profile = captured(everything)
    running = profile.where(state="running")
    ours, theirs = parked(guest)
    differences = [f"{ours[tid].heaviest.line}\n{frames}" for tid, frames in theirs.items()
                   if not reference.agree(ours[tid].heaviest, frames)]
    record_property("row", {
        "Program": program.name,
        "Kernel": guest.kernel,
        "Samples": f"{profile.total:,}",
        "Complete": f"{profile.percent(mark='complete'):.2f}%",
        "Running samples": f"{running.total:,}",
        "Complete, of those": f"{running.percent(mark='complete'):.2f}%",
        "Lost": f"{everything.percent(mark='lost'):.2f}%",
        "Threads that agree with eu-stack": f"{len(theirs) - len(differences)} of {len(theirs)}",
    })
    assert profile.where(program.frame), running
    assert profile.percent(mark="complete") >= 99.5, profile.without(mark="complete")
    assert theirs and ours.keys() == theirs.keys()
    assert not differences, "\n\n".join(differences)
