# SPDX-License-Identifier: GPL-2.0
"""States that the kernel's fields make easy to mistake, and neighbours that could starve us."""

import pytest
from pytest import approx
from scenario import MAIN, QUICK, THREAD, assert_all, play

pytestmark = pytest.mark.shape("icount")


def test_parent_in_vfork_is_not_stopped(guest):
    profile = play(guest, f"start vforks; wtread {QUICK} --pid $pid -d 0.1").profile
    assert_all(profile, "kernel_clone_[k]", state="uninterruptible")


@pytest.mark.parametrize("halt, resume, state", [
    ("kill -STOP $pid", "kill -CONT $pid", "stopped"),
    ("echo 1 >$group/cgroup.freeze", "echo 0 >$group/cgroup.freeze", "frozen"),
], ids=["signal", "freezer"])
@pytest.mark.older_too
def test_long_sleepers_are_stopped_and_resumed(guest, halt, resume, state):
    threads = play(guest, f"""
        group=/sys/fs/cgroup/halted; mkdir $group
        start crowd 0 100 0; echo $pid >$group/cgroup.procs; asleep
        attach {QUICK} --per-thread --pid $pid -d 2
        sleep 0.5; {halt}; sleep 1; {resume}
        wait $reader
    """).profile.where(thread="sleeper-*").by_thread()
    assert len(threads) == 100
    for thread in threads.values():
        assert thread.total == 200
        assert thread.count(*THREAD, "sleeper", state=state) == approx(100, abs=2), thread


@pytest.mark.shape("icount3-smp2")
def test_real_time_spinner_on_the_sampler_s_cpu(guest):
    # It stops by itself: on PREEMPT_RT it starves that CPU's timers and interrupt threads too.
    profile = play(guest, f"""
        start held_up
        attach {QUICK} --pid $pid
        cpu=$(cut -d ' ' -f 39 /proc/$(pgrep wtsample/)/stat)
        taskset -p $((1 << cpu)) $pid >/dev/null
        cue; sleep 1; detach
    """).profile
    # Of 50 ticks, a starved sampler would catch one.
    assert profile.count(*MAIN, thread="held_up", state="running") >= 10, profile


def test_stopped_reader_keeps_no_dead_task_in_the_target_s_cgroup(guest):
    run = play(guest, f"""
        group=/sys/fs/cgroup/churn
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir $group
        attach {QUICK} --per-thread --cgroup $group --buffer-size 64K; kill -STOP $reader
        for round in 1 2 3 4 5; do
            (echo 0 >$group/cgroup.procs; exec timeout 0.1 crowd 0 200 0 >/dev/null) || true
        done
        sleep 1
        fact held "$(sed -n 's/^slab_unreclaimable //p' $group/memory.stat)"
        kill -CONT $reader; sleep 0.5; detach
    """)
    assert len(run.profile.where(thread="sleeper-*").by_thread()) >= 1000
    # A task_struct alone is over 6 KiB.
    assert int(run.facts["held"]) < 1000 * 1024


def test_change_while_the_sampler_is_held_up_is_not_dated_back(guest):
    # A real-time thread takes the only CPU for 50 ticks, and only then wakes the sleeper.
    run = play(guest, f"""
        start held_up
        attach {QUICK} --pid $pid -d 2; sleep 0.5
        cue; wait $reader
    """)
    sleeper = run.profile.where(thread="sleeper")
    assert sleeper.total == 200
    assert sleeper.count("a") == approx(50, abs=2), sleeper
    assert sleeper.count(mark="lost") == approx(50, abs=2), sleeper
    assert sleeper.count("b") == approx(100, abs=3), sleeper
