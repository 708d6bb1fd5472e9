# SPDX-License-Identifier: GPL-2.0
"""Many threads: the ring that they need, and what is said when the rate is lowered for them."""

import re

import pytest
from invoke import counters, reader_only, succeed
from pytest import approx
from scenario import QUICK, play

pytestmark = [reader_only, pytest.mark.shape("icount")]

CAP = "/sys/module/wtsample/parameters/cpu_percent"
OVER_THE_CAP = f"echo 2 >{CAP}; start dozers 150 20\n"


def rate_in(text):
    return float(re.search(r"every thread was sampled at ([\d.]+) Hz of 100", text)[1])


@pytest.mark.shape("icount3")
def test_a_lowered_rate_is_told_and_recorded(guest):
    run = play(guest, OVER_THE_CAP + f"""
        wtread {QUICK} -q --stats --pid $pid -d 8 -o - -o run.wt -o live.waits
        wtread {QUICK} -i run.wt -o replayed.waits 2>replayed
    """)
    rate = rate_in(run.summary)
    assert rate < 70 and rate == approx(run.stats["rate_achieved"], abs=0.1)
    assert "to stay within the CPU cap" in run.summary and CAP in run.summary
    assert run.profile.total == 151 * 800
    waits = guest.read("live.waits").decode()
    assert waits == guest.read("replayed.waits").decode()
    assert rate_in(guest.read("replayed").decode()) == rate
    assert rate_in(waits) == approx(100 - run.stats["ticks_in_gaps"] / 8, abs=0.1)

    # No nap is longer than 40 ms, however long the gaps are.
    lengths = re.findall(r"^([\d.]+) s(?: ± ([\d.]+) s)?  dozer-.* sleeping", waits, re.M)
    assert len(lengths) > 50
    assert max(float(length) - float(margin or 0.02) for length, margin in lengths) <= 0.05
    slow = succeed(guest, f"wtread {QUICK} -i run.wt --state sleeping --slower-than 70ms").stdout
    assert {line.split(";")[0] for line in slow.splitlines()} == {"dozers"}


@pytest.mark.shape("icount3")
@pytest.mark.slow
def test_rotation_warns_as_it_goes(guest):
    job = succeed(guest, OVER_THE_CAP + f"""
        attach {QUICK} -q --pid $pid --pid 1 --every 2 -o %s.folded 2>messages
        sleep 7; kill $pid; echo 10 >{CAP}; sleep 8
        cat messages; detach
    """)
    *warnings, last = job.stdout.splitlines()
    assert last == "wtread: the rate is back at 100 Hz"
    assert min(map(rate_in, warnings)) < 70


def test_threads_that_no_look_saw_are_counted(guest):
    run = play(guest, f"""
        wtread {QUICK} --stats -F 10 -- sh -c '
            for i in $(seq 100); do /busybox/sleep 0.02; done; exec /busybox/sleep 0.3'
    """)
    unseen = run.stats["threads_unseen"]
    # sh, seq and the naps. The long sleep puts a look after them all.
    assert unseen > 50 and unseen + run.stats["threads"] == 102
    assert f"unseen: {unseen} more threads" in run.summary


def test_threads_that_return_to_one_wait_are_not_idle(guest):
    run = play(guest, f"""
        start crowd 0 30 20; sleep 0.1
        wtread {QUICK} --stats --pid $pid -d 2
    """)
    assert run.stats["idle_threads"] == 31


def test_checked_stacks_are_counted(guest):
    run = play(guest, f"start crowd 0 0 20; wtread {QUICK} --check-stacks --stats -p $pid -d 2")
    user, kernel = run.stats["stacks_checked"], run.stats["kernel_stacks_checked"]
    assert user > 1000 and kernel > 1000
    assert f"checked: 0 of {user} recognised user stacks and 0 of {kernel} kernel" in run.summary


def test_the_default_ring_grows_with_the_threads(guest):
    job = succeed(guest, f"""
        mkdir /sys/fs/cgroup/many /sys/fs/cgroup/few
        start crowd 0 1100 0
        echo $pid >/sys/fs/cgroup/many/cgroup.procs
        ring() {{ wtread {QUICK} -q --stats -d 0.01 -o /dev/null "$@" 2>&1 | tail -n 1; }}
        ring --pid 1; ring --pid $pid; ring --all; ring --cgroup many
        echo +pids >/sys/fs/cgroup/cgroup.subtree_control
        echo $$ >/sys/fs/cgroup/few/cgroup.procs
        ring --cgroup many; ring --cgroup few
        echo $$ >/sys/fs/cgroup/cgroup.procs
        echo -pids >/sys/fs/cgroup/cgroup.subtree_control
    """)
    sizes = [counters(line)["ring_size"] >> 20 for line in job.stdout.splitlines()]
    assert sizes == [4, 8, 8, 8, 8, 4]
