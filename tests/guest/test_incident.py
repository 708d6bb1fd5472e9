# SPDX-License-Identifier: GPL-2.0
"""Idle threads, windows, differences and triggers, on a real capture."""

import re

import pytest
from folded import Profile
from invoke import reader_only, succeed
from scenario import QUICK, call

pytestmark = [pytest.mark.shape("icount"), reader_only]


def test_three_workers_are_not_drowned_by_the_idle_ones(guest):
    """The three are always found asleep at one place: only their switch counts give them away."""
    job = succeed(guest, f"""
        start service 60 1000; sleep 0.2
        wtread {QUICK} -p $pid -d 1 --format report
        wtread {QUICK} -p $pid -d 1 --active -o active.folded
    """)
    working, idle = job.stdout.split("\nNever woke\n")
    assert "worker-* (3 threads)" in working and "query_database" in working
    assert f"worker-* (60 threads), sleeping in {call('pause')}" in idle
    assert "await_request" in idle
    active = Profile.parse(guest.read("active.folded"))
    assert active.total == 300
    assert [active.count(thread=f"worker-{i}") for i in (1, 2, 3)] == [100] * 3


def test_a_stall_is_found_in_a_folder_and_against_a_base(guest):
    job = succeed(guest, f"""
        start service 4 1500; sleep 0.2
        wtread {QUICK} -p $pid -d 1 -o normal.wt
        attach {QUICK} -p $pid -d 4 --every 1s -o kept/%T.wt -o kept/%T.pb.gz
        sleep 1.2; cue; wait $reader
        wtread -i kept --from 1s --format waits --slower-than 1s --thread worker-1
        cue; wtread {QUICK} -p $pid -d 1 --base normal.wt --format report
    """)
    waits, change = job.stdout.split("Base:")
    assert "\n1 wait," in waits
    assert 1.4 <= float(re.search(r"^([\d.]+) s  worker-1-", waits, re.M)[1]) <= 1.55
    gain = re.search(r"^ +\+([\d.]+) .* worker-\*, sleeping.*\n.*read_cache", change, re.M)
    assert 2.7 <= float(gain[1]) <= 3, change


@pytest.mark.parametrize("stall_ms, least, most", [(700, 214, 221), (0, 250, 250)])
def test_a_trigger_writes_one_file_of_every_thread(guest, stall_ms, least, most):
    """A second of history, then the stall and 0.5 s, or the 0.5 s until it fires and a second."""
    job = succeed(guest, f"""
        mkdir out
        start service 4 {stall_ms}; sleep 0.2
        attach {QUICK} -q -p $pid --match handle_request --trigger 500ms --history 1s -o out/%T.wt
        sleep 3; echo "before: $(ls out)"
        cue; until [ -e out/*.wt ]; do sleep 0.1; done
        sleep 1; detach; echo "after: $(ls out)"
        wtread -qi out -o all.folded
    """)
    assert re.fullmatch(r"before: \nafter: [\d:]+\.wt\n", job.stdout), job
    assert re.fullmatch(r"wtread: triggered at .*: worker-[123]-\d+/\d+ sleeping in futex on "
                        r".* for 500 ms, in .*read_cache < handle_request.*; writing out/.*\.wt\n",
                        job.stderr), job
    profile = Profile.parse(guest.read("all.folded"))
    assert least <= profile.count(thread="service") == profile.count(thread="worker-7") <= most
