# SPDX-License-Identifier: GPL-2.0
"""Real programs under load have complete stacks, and eu-stack sees the same frames."""

import dataclasses
import json
import re

import pytest
import reference
from arch import ARCH
from guest import Shape
from programs import PROGRAMS
from scenario import QUICK, captured, play

OUTPUT = ARCH.tree / "build/real"
SERVERS = OUTPUT / "root"
SHAPE = Shape(memory=3072, shares=(str(SERVERS),))
SAMPLING = "-F 250 -d 20 --check-stacks --stats"
SETUP = f"""
    servers={SERVERS}
    PATH=$servers/usr/bin:$servers/usr/sbin:$(echo $servers/usr/lib/postgresql/*/bin)
    PATH=$PATH:/opt/bin:/usr/bin:/usr/sbin:/busybox
    group=/sys/fs/cgroup/real
"""
GO_STACK_BASES = {f"runtime.{name}" for name in ("goexit", "mstart", "mcall", "systemstack",
                                                 "morestack", "sigtramp", "sigreturn")}


def under_load(guest, program, options=QUICK):
    """Leaves the program stopped in the middle of its work."""
    return play(guest, SETUP + f"""
        moving() {{
            for tid in $(cat $group/cgroup.threads); do cat /proc/$tid/stat; done |
                grep -qv ') [TZ] '
        }}
        # Emulation makes each tick dear.
        echo 90 >/sys/module/wtsample/parameters/cpu_percent
        {{ {program.prepare}; }} >&2
        mkdir $group
        (echo 0 >$group/cgroup.procs; exec {program.server}) >&2 &
        server=$!
        until {program.up} >/dev/null 2>&1; do kill -0 $server; sleep 1; done
        {program.load} >/dev/null &
        client=$!
        sleep 2
        wtread {options} --per-thread --cgroup $group {SAMPLING}
        while moving; do kill -STOP $(cat $group/cgroup.procs) || true; sleep 0.5; done
        kill $client
    """, timeout=1800)


def parked(guest):
    """Each thread's stack as wtread and as eu-stack see it, while it cannot move."""
    ours = play(guest, SETUP + f"""
        wtread {reference.WTREAD_OPTIONS} --cgroup $group -d 2
        for pid in $(cat $group/cgroup.procs); do
            {reference.EU_STACK} $pid || true
        done >eu-stack
    """, timeout=1800).profile
    text = guest.read("eu-stack").decode().replace(".abi0 - ", " - ")
    return reference.by_tid(captured(ours)), reference.parse_eu_stack(text)


def agree(stack, frames):
    """Go's DWARF does not say where a stack begins, so eu-stack reads on into stale words."""
    def start(names):
        return max((i for i, name in enumerate(names) if name in GO_STACK_BASES), default=0)

    stack = dataclasses.replace(stack, frames=stack.frames[start(stack.frames):])
    return reference.agree(stack, frames[start(frame.name for frame in frames):])


@pytest.mark.shape(SHAPE)
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.key)
def test_coverage(guest, program, record_property):
    run = under_load(guest, program)
    profile = captured(run.profile)
    (OUTPUT / f"{program.key}.folded").write_text("".join(f"{stack.line}\n" for stack in profile))
    # The server and its client write to the same stream, so the counters need not come last.
    stats = json.loads(re.search(r'\{"threads": .*\}', run.summary)[0])
    running = profile.where(state="running")
    ours, theirs = parked(guest)
    differences = [f"{ours[tid].heaviest.line}\n{frames}" for tid, frames in theirs.items()
                   if not agree(ours[tid].heaviest, frames)]
    record_property("row", {
        "Program": program.name,
        "Samples": f"{profile.total:,}",
        "Complete": f"{profile.percent(mark='complete'):.2f}%",
        "Running samples": f"{running.total:,}",
        "Complete, of those": f"{running.percent(mark='complete'):.2f}%",
        "Lost": f"{run.profile.percent(mark='lost'):.0f}%",
        "Threads that agree with `eu-stack`": f"{len(theirs) - len(differences)} of {len(theirs)}",
        "Recognised user stacks that differ": f"{stats['stacks_differed']} of "
                                              f"{stats['stacks_checked']:,}",
        "Kernel stacks that differ": f"{stats['kernel_stacks_differed']} of "
                                     f"{stats['kernel_stacks_checked']:,}",
    })
    assert stats["stacks_differed"] == stats["kernel_stacks_differed"] == 0, run.summary[-2000:]
    assert profile.where(program.frame), running
    # Idle threads alone could make up the share, so the running ones have a floor of their own.
    for samples, floor in ((profile, 99.9), (running, 99.5)):
        assert samples.percent(mark="complete") >= floor, \
            f"{samples.without(mark='complete')}\n{run.summary[-1000:]}"
    assert theirs and ours.keys() == theirs.keys()
    assert not differences, "\n\n".join(differences)
