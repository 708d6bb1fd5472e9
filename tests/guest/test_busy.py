# SPDX-License-Identifier: GPL-2.0
"""Busy servers: stacks are recognised exactly, and past the cap the rate falls without bias."""

import pytest
from pytest import approx
from scenario import QUICK, THREAD, assert_all, play

pytestmark = pytest.mark.shape("icount")


def brief_percent(profile):
    return 100 * profile.count("brief_wait") / profile.count("*_wait", "nap")


def test_two_waits_that_differ_in_one_return_address(guest):
    run = play(guest, f"start waking 300; sleep 0.2; wtread {QUICK} --stats --pid $pid -d 1.5")
    members = run.profile.where(thread="member")
    assert members.total == 300 * 150 and not run.stats["lost"]
    assert_all(members.where(state="sleeping"), *THREAD, "member", "*_wait", "nap",
               "do_nanosleep_[k]", mark="complete")
    # The mean naps are 25 and 85 ms.
    assert brief_percent(members) == approx(100 * 25 / 110, abs=1.5)
    assert run.stats["recognised"] + run.stats["samples_merged"] > 5 * run.stats["snapshots"]


@pytest.mark.older_too
def test_recognised_stacks_are_the_full_ones(guest):
    stats = play(guest, f"""
        start loads mutex 20; mutex=$pid
        start waking 100 16 1
        wtread {QUICK} --stats --check-stacks --pid $pid,$mutex -d 1""").stats
    assert stats["stacks_checked"] > 1000 and stats["kernel_stacks_checked"] > 1000
    assert stats["stacks_differed"] == stats["kernel_stacks_differed"] == 0


def test_recording_has_every_wait_of_recognised_threads(guest):
    run = play(guest, f"""
        start waking 100; sleep 0.2
        wtread {QUICK} --pid $pid -d 2 -o run.wt
        # A nap of 100 ms can span 11 ticks, and two long ones taken for one span 13 or more.
        wtread -i run.wt --thread member --slower-than 120ms 2>err
        fact long "$(grep -c 'nothing matched' err)"
        wtread -i run.wt --thread member --slower-than 60ms""")
    assert run.facts["long"] == "1"
    assert_all(run.profile, "long_wait")


@pytest.mark.slow
def test_past_the_cap_every_thread_is_looked_at_less_often(guest):
    run = play(guest, f"""
        start waking 800; sleep 0.2
        echo 1 >/sys/module/wtsample/parameters/cpu_percent
        wtread {QUICK} --stats --pid $pid -F 1000 -d 6 -o run.wt -o -""")
    members = run.profile.where(thread="member")
    assert members.total == 800 * 6000
    assert run.stats["rate_achieved"] < 500 and members.percent(mark="lost") < 0.5
    assert brief_percent(members) == approx(100 * 25 / 110, abs=1.5)
