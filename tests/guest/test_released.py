# SPDX-License-Identifier: GPL-2.0
"""An upgrade replaces the module and wtread at different times. "make test-released" runs these."""

import re

import pytest
from pytest import approx
from scenario import MAIN, QUICK, assert_all, play

pytestmark = [pytest.mark.long, pytest.mark.kernels("6.12"), pytest.mark.shape("icount")]

RELEASED = "/src/build/released"
MIXTURES = {
    "released-wtread": f"mkdir old; cp {RELEASED}/wtread old; PATH=/tmp/old:$PATH\n",
    "released-module": f"rmmod wtsample; insmod {RELEASED}/build/kmod/6.12/wtsample.ko\n",
}


@pytest.mark.parametrize("mixture", MIXTURES.values(), ids=MIXTURES)
def test_stacks_states_and_holders(guest, mixture):
    run = play(guest, mixture + f"""
        start tangle; asleep
        wtread {QUICK} --pid $pid --once >once
        wtread {QUICK} --blame --stats --pid $pid -d 1
    """)
    threads = run.profile.by_thread()
    assert [thread.total for thread in threads.values()] == [100] * 6
    assert_all(threads["tangle"], *MAIN, "pause", "schedule_[k]", state="sleeping", mark="complete")
    assert threads["tail"].heaviest.blame[0] == "[held by middle]"
    assert guest.read("once").startswith(b"Deadlock: 2 threads")
    assert run.stats["module_ticks"] == 100
    warnings = re.findall(r"warning: ([^;\n]*)", run.summary)
    assert warnings == ["this module follows only glibc mutexes"] * ("insmod" in mixture)


def test_generated_code_that_the_released_module_cannot_read(guest):
    """Its frame pointer is all that there is to go by."""
    def run(program):
        return play(guest, f"start {program}; asleep; wtread {QUICK} --pid $pid -d 0.1")

    guest.run(MIXTURES["released-module"])
    assert_all(run("jitted").profile, *MAIN, "first", "before", mark="complete")
    frameless = run("generated frameless")
    assert_all(frameless.profile, *MAIN, "called_back", mark="incomplete")
    assert "the loaded module is too old to read it" in frameless.summary


@pytest.mark.parametrize("mixture", MIXTURES.values(), ids=MIXTURES)
def test_a_command_that_runs_and_exits(guest, mixture):
    profile = play(guest, mixture + f"wtread {QUICK} -F 1000 -- compile").profile
    for work, state in ("translate", "running"), ("store", "sleeping"):
        assert profile.count(*MAIN, work, state=state, mark="complete") == approx(25, abs=5)
