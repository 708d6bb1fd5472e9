# SPDX-License-Identifier: GPL-2.0
"""Every tick of every thread goes to the right stack and state."""

import re

import pytest
from pytest import approx
from scenario import MAIN, QUICK, SYSTEM_CALL, THREAD, assert_all, call, captured, play

pytestmark = pytest.mark.shape("icount")

SAMPLER_FRAMES = ("wts_*", "*wtsample*", "*hrtimer_interrupt*", "*smp_call_function*")


def assert_no_sampler_frames(profile):
    for frame in SAMPLER_FRAMES:
        assert not profile.where(frame)
    # Only an earlier interrupt can show: one that has gone on to softirqs or to the scheduler.
    for entry in ("*sysvec_apic_timer*", "*sysvec_call_function*"):
        ours = profile.where(entry)
        for sequel in ("*softirq*", "irqentry_exit*", "preempt_schedule_irq*"):
            ours = ours.without(entry, sequel)
        assert not ours


def test_thread_that_never_wakes_gets_every_tick(guest):
    profile = play(guest, "start parked; asleep; wtread --pid $pid -F 100 -d 2").profile
    assert profile.total == 200
    assert len(profile.stacks) == 1
    assert_all(profile, *MAIN, "outer", "inner", "pause", SYSTEM_CALL, f"*sys_{call('pause')}_[k]",
               "schedule_[k]", thread="parked", state="sleeping", mark="complete")


def test_two_kinds_of_sleep_get_their_shares(guest):
    profile = play(guest, f"start naps; wtread {QUICK} --pid $pid -d 10").profile
    assert profile.total == 1000
    assert profile.percent(*MAIN, "short_nap", "do_nanosleep_[k]") == approx(20, abs=3), profile
    assert profile.percent(*MAIN, "long_nap", "do_select*_[k]") == approx(80, abs=3), profile


@pytest.mark.parametrize("phase_ms", [0, 3, 7])
@pytest.mark.slow
def test_work_in_step_with_the_sampler_gets_its_share(guest, phase_ms):
    # 2,000 ticks at random offsets: five points are five standard deviations.
    run = play(guest, f"""
        start periodic
        sleep 0.00{phase_ms}
        wtread {QUICK} --pid $pid -F 100 -d 20
        cue; fact worked "$(cat <&3)"
    """)
    worked = float(run.facts["worked"])
    assert worked == approx(30, abs=2)
    assert run.profile.percent(*MAIN, "work") == approx(worked, abs=5), run.profile


def test_spinner_on_one_cpu_is_running(guest):
    profile = play(guest, f"start crowd 1 0 0; wtread {QUICK} --pid $pid -d 10").profile
    assert profile.total == 1000
    assert profile.percent(*MAIN, "spinner", state="running") >= 97, profile
    assert_no_sampler_frames(profile)


@pytest.mark.shape("icount3-smp2")
@pytest.mark.parametrize("cpu", [0, 1])
def test_spinner_is_running_on_either_of_two_cpus(guest, cpu):
    # One of the two shares its CPU with the sampler, and the other is reached by an interrupt.
    profile = play(guest, f"""
        taskset -p {1 << (1 - cpu)} $$ >/dev/null
        start taskset {1 << cpu} nice -n -20 crowd 1 0 0
        wtread {QUICK} --pid $pid -F 50 -d 3
    """).profile
    assert profile.total == 150
    assert profile.percent(*MAIN, "spinner", state="running") >= 97, profile
    assert_no_sampler_frames(profile)


def test_four_spinners_on_one_cpu_each_run_a_quarter_of_the_time(guest):
    script = f"start crowd 4 0 0; wtread {QUICK} --per-thread --pid $pid -d 20"
    threads = play(guest, script).profile.by_thread()
    assert len(threads) == 4
    for thread in threads.values():
        assert thread.percent("spinner", state="running") == approx(25, abs=5), thread
        assert thread.percent("spinner", state="runnable") == approx(75, abs=5), thread


@pytest.mark.shape("icount", "icount3-smp2")
def test_busy_system_call_has_its_kernel_and_user_frames(guest):
    profile = play(guest, f"start in_kernel; wtread {QUICK} --pid $pid -d 1").profile
    running = profile.where(state="running")
    # Counted CPUs take turns, so one of two can be a whole tick late.
    lost = profile.count(mark="lost")
    assert lost < guest.shape.cpus
    assert running.total + profile.count(state="runnable") + lost == profile.total
    assert running.percent(*MAIN, "draw", "getrandom", SYSTEM_CALL,
                           "get_random_bytes_user_[k]", mark="complete") >= 90, profile
    assert_no_sampler_frames(running)


@pytest.mark.parametrize("seconds, ending", [(2, "wait $reader"), (99, "sleep 3; detach")],
                         ids=["exit", "interrupt"])
def test_last_sleep_keeps_its_time(guest, seconds, ending):
    script = f"start phases {seconds}; attach {QUICK} --pid $pid; cue; {ending}"
    profile = play(guest, script).profile
    assert profile.count(*MAIN, "a") == approx(100, abs=2), profile
    assert profile.count(*MAIN, "b") == approx(200, abs=2), profile


@pytest.mark.slow
def test_ten_thousand_sleepers_lose_no_tick(guest):
    script = f"start crowd 1 10000 0; sleep 1; wtread {QUICK} --per-thread --pid $pid -d 3"
    profile = play(guest, script, timeout=600).profile
    threads = profile.by_thread()
    assert len(threads) == 10001
    assert {thread.total for thread in threads.values()} == {300}
    assert_all(profile, mark="complete")
    assert profile.count(*THREAD, "sleeper", state="sleeping") == 10000 * 300
    assert profile.count(*MAIN, "spinner") == 300


def assert_losses_are_told(run, ran):
    assert run.summary_percent("lost") == approx(ran.percent(mark="lost"), abs=0.1)
    assert "--buffer-size" in run.summary
    assert not run.profile.where("*", mark="lost")


def test_ticks_lost_to_a_stopped_reader_are_counted(guest):
    run = play(guest, f"""
        start recurse 12 spin
        attach {QUICK} --pid $pid -d 5 --buffer-size 256K --check-stacks --stats -o - -o run.wt
        sleep 1; kill -STOP $reader; sleep 2; kill -CONT $reader
        wait $reader
        fact gap "$(wtread -q -i run.wt --format report 2>&1 | grep -om1 'at most .* ms apart')"
    """)
    assert run.profile.total == 500
    # The ring takes the first samples after the stop, at most 21 when each has its stack's bytes.
    # A filling ring lowers the rate, and then a look stands for a gap, whether kept or lost.
    gap = int(run.facts["gap"].split()[2]) // 10 if run.facts["gap"] else 1
    lost = run.profile.count(mark="lost")
    assert lost + run.stats["ticks_in_gaps"] >= 175
    assert 0 < run.stats["lost_ring"] <= lost <= 201 + gap
    assert_all(captured(run.profile), *MAIN, "bottom", mark="complete")
    assert_losses_are_told(run, run.profile)


def test_ticks_lost_to_a_tiny_ring_are_counted(guest):
    run = play(guest, f"""
        start crowd 0 0 200
        wtread {QUICK} --per-thread --pid $pid -d 1 --buffer-size 64K
    """)
    threads = run.profile.by_thread()
    assert len(threads) == 201
    assert {thread.total for thread in threads.values()} == {100}
    assert run.profile.where(mark="lost")
    assert_all(captured(run.profile, at_least=10), mark="complete")
    assert_losses_are_told(run, run.profile.where(thread="napper-*"))
    assert run.summary_percent("of all") == approx(run.profile.percent(mark="lost"), abs=0.1)


@pytest.mark.shape("icount", "smp2")
def test_target_is_not_disturbed(guest):
    run = play(guest, f"""
        counters() {{
            grep -h ctxt_switches /proc/$pid/task/*/status | xargs
            cut -d ' ' -f 10,12 /proc/$pid/stat
        }}
        start undisturbed; asleep
        fact before "$(counters | xargs)"
        wtread {QUICK} --pid $pid -F 1000 -d 1
        fact after "$(counters | xargs)"
    """)
    assert len(re.findall(r"\d+", run.facts["before"])) == 3 * 2 + 2
    assert run.facts["after"] == run.facts["before"]
    for name in ("epoll_wait", "poll", "nanosleep"):
        thread = run.profile.where(thread=name)
        assert thread.total == 1000
        assert_all(captured(thread), name.replace("_wait", "_*wait"), state="sleeping")


STALL = """
    start stall /mnt/disk/file
    trap 'fsfreeze --unfreeze /mnt/disk' EXIT
    fsfreeze --freeze /mnt/disk
    hang() { cue; until [ "$(threads_in D)" = 4 ]; do sleep 0.05; done; }
"""


def test_mmap_lock_stalls_during_the_profile(guest):
    run = play(guest, STALL + f"""
        attach {QUICK} --pid $pid; sleep 1
        hang; sleep 1; detach
        fact stuck "$(threads_in D)"
    """)
    assert run.facts["stuck"] == "4"
    stuck = run.profile.where(state="uninterruptible")
    assert_all(stuck.where("ext4_page_mkwrite_[k]"), thread="faulter")
    assert stuck.count(*THREAD, "faulter", "ext4_page_mkwrite_[k]") >= 90, stuck
    assert stuck.count(*THREAD, "adviser", "madvise", "down_write*") >= 90, stuck
    assert stuck.count(*THREAD, "mapper", "down_write*") >= 2 * 90, stuck


def test_attach_during_an_mmap_lock_stall(guest):
    run = play(guest, STALL + f"""
        hang
        wtread {QUICK} --per-thread --pid $pid -d 1
        fact stuck "$(threads_in D)"
    """)
    assert run.facts["stuck"] == "4"
    assert [thread.total for thread in run.profile.by_thread().values()] == [100] * 5
    profile = captured(run.profile)
    for name, wait in (("faulter", "ext4_page_mkwrite_[k]"), ("adviser", "down_write*"),
                       ("mapper", "down_write*")):
        thread = profile.where(thread=f"{name}-*")
        assert_all(thread, wait, state="uninterruptible")
        assert not thread.where(mark="complete").without(*THREAD, name)
    assert "mappings were locked" in run.summary


def test_short_sleeps_are_not_made_runnable(guest):
    run = play(guest, f"""
        delay() {{ read -r _ ns _ </proc/$pid/schedstat; fact $1 $ns; }}
        start micronaps
        attach {QUICK} --pid $pid -F 500
        delay before; sleep 2; delay after
        detach
    """)
    assert_all(run.profile, *MAIN, mark="complete")
    assert run.profile.total == approx(1000, abs=10)
    delayed = (int(run.facts["after"]) - int(run.facts["before"])) / 2e9
    assert run.profile.percent(state="runnable") == approx(100 * delayed, abs=5), run.profile
