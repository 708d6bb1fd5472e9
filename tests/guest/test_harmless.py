# SPDX-License-Identifier: GPL-2.0
"""The module beside the kernel's other users: tracers, freezers, isolated CPUs, bystanders."""

import re

import pytest
from arch import ARCH, ARM64
from device import run
from pytest import approx
from scenario import MAIN, QUICK, SYSTEM_CALL, assert_all, call, play
from tracers import TRACING, tracing

counted = pytest.mark.shape("icount")


def assert_whole_or_marked_under(guest, tracer):
    # Behind the spinner, the napper is often runnable with its return address still replaced.
    profile = play(guest, tracing(tracer) + f"""
        start crowd 1 0 1; crowd=$pid
        start micronaps; chrt -i -p 0 $pid >/dev/null
        wtread {QUICK} --pid $pid --pid $crowd -F 1000 -d 0.1
        kill $pid $crowd""").profile.where("clock_nanosleep")
    whole = (SYSTEM_CALL, "hrtimer_nanosleep_[k]", "do_nanosleep_[k]")
    assert profile.where(thread="micronaps", state="runnable"), profile
    for stack in profile.without(*whole).without(state="running"):
        # It can also lose its CPU on its way into the sleep, or out of it.
        if stack.state == "runnable" and not stack.has("do_nanosleep_[k]") and \
                any(map(stack.has, ("entry_SYSCALL_64*", "asm_*", "el0t_64_*"))):
            continue
        assert stack.has("clock_nanosleep", "[kernel]"), stack.line
        assert set(stack.kernel) <= {"hrtimer_nanosleep", "do_nanosleep", "schedule",
                                     "__schedule"}, stack.line
    # Older kernels keep the replaced addresses of a kretprobe where their unwinder cannot look.
    # On arm64 a module has no such unwinder.
    if (guest.kernel, tracer) != ("5.10", "kretprobe") and ARCH != ARM64:
        # A sleeper that wakes just after the tick is cut too.
        assert profile.where(thread="napper", state="sleeping").percent(*whole) >= 90, profile


@counted
@pytest.mark.parametrize("tracer", ["kretprobe", "graph"])
@pytest.mark.older_too
def test_tracer_has_replaced_return_addresses(guest, tracer):
    assert_whole_or_marked_under(guest, tracer)


@counted
@pytest.mark.not_on("5.10", "6.1", "arm64")
def test_fprobe_has_replaced_a_return_address(guest):
    assert_whole_or_marked_under(guest, "fprobe")


def longest_real_time_run_ms(trace):
    began, runs = None, []
    for time, event in re.findall(r" ([0-9.]+): sched_switch: (.*)", trace):
        if began and re.search(r"prev_comm=wtsample/\S* prev_pid=\d+ prev_prio=98 ", event):
            runs.append(float(time) - began)
        began = float(time) if re.search(r"next_comm=wtsample/.*next_prio=98", event) else None
    assert len(runs) > 20, trace[:2000]
    return 1000 * max(runs)


@counted
@pytest.mark.parametrize("script", [
    # The first tick; then a move, which has every pid and every thread looked at again.
    """start crowd 0 4000 0; echo $pid >$group/cgroup.procs
       observe cgroup=$group hz=100; sleep 0.5
       echo $$ >$group/cgroup.procs; echo $$ >$group/../cgroup.procs; sleep 0.2""",
    # A process that is found only once sampling is under way.
    """observe cgroup=$group hz=100
       start many_maps; echo $pid >$group/cgroup.procs; sleep 0.2; kill $pid; sleep 0.2""",
], ids=["threads", "mappings"])
def test_worker_holds_its_cpu_for_about_a_millisecond_at_most(guest, script):
    trace = run(guest, f"""
        group=/sys/fs/cgroup/large; mkdir $group
        switches={TRACING}/events/sched/sched_switch
        trap 'echo 0 >$switches/enable; echo 0 >$switches/filter' EXIT
        echo 'prev_comm ~ "wtsample/*" || next_comm ~ "wtsample/*"' >$switches/filter
        echo >{TRACING}/trace; echo 1 >$switches/enable
        {script}
        dismiss $watcher
        cat {TRACING}/trace""").stdout
    longest = longest_real_time_run_ms(trace)
    print(f"longest run: {longest:.3f} ms")
    assert longest < 1.2


@counted
def test_file_that_the_reader_may_not_read_is_not_opened(guest):
    result = play(guest, f"""
        cp /opt/bin/parked secret; chown 1234 secret; chmod 700 secret
        start ./secret; asleep
        /usr/bin/setpriv --bounding-set -dac_override,-dac_read_search \\
            wtread {QUICK} --pid $pid -d 0.1""")
    assert_all(result.profile, "secret+0x*", "pause", mark="incomplete")
    assert "/tmp/secret" in result.summary


@counted
def test_stopped_reader_past_its_end_holds_no_file_that_was_unmapped(guest):
    run(guest, f"""
        mkdir disk; mount -t tmpfs disk disk; cp /opt/bin/libalpha.so disk
        start plugins disk/libalpha.so /opt/bin/libbeta.so 1 10000
        attach {QUICK} --pid $$ --follow --buffer-size 64K -F 10 -d 1; sleep 0.3; kill -STOP $reader
        start crowd 0 200 0 # fills the ring, so that the capture cannot end
        sleep 12; umount disk
        kill -KILL $reader""")


@counted
def test_code_swapped_for_as_much_of_the_same_file(guest):
    profile = play(guest, f"""
        start swapped_code
        attach {QUICK} --pid $pid; sleep 0.2; cue; wait $reader""").profile
    for page in ("first_page", "second_page"):
        assert profile.count(*MAIN, page, "nap", mark="complete") == approx(50, abs=2), profile


@counted
def test_thread_that_hangs_late_in_its_exit(guest):
    # A pid namespace's first process waits there for one whose parent, outside, is stopped.
    profile = play(guest, f"""
        start /usr/bin/unshare -p -f parked
        read -r init </proc/$pid/task/$pid/children || true
        start /usr/bin/nsenter -t $init -p parked
        kill -STOP $pid; asleep; kill -KILL $init; sleep 0.1
        wtread {QUICK} --pid $init -d 0.1""").profile
    assert_all(profile, "do_exit_[k]", "zap_pid_ns_processes_[k]", state="sleeping")


@counted
@pytest.mark.not_on("5.10")  # which leaves such sleepers as they are
def test_few_frozen_among_many_sleepers_by_the_old_freezer(guest):
    frozen = play(guest, f"""
        mkdir freezer; mount -t cgroup -o freezer none freezer; mkdir freezer/group
        trap 'echo THAWED >freezer/group/freezer.state; kill $pid; wait $pid || true
              rmdir freezer/group' EXIT
        start crowd 0 400 0; others=$pid
        start restarted; echo $pid >freezer/group/cgroup.procs; asleep
        attach {QUICK} --pid $pid --pid $others -d 1.5
        sleep 0.5; echo FROZEN >freezer/group/freezer.state
        sleep 0.5; echo THAWED >freezer/group/freezer.state
        wait $reader""").profile.where(thread="restarted")
    assert frozen.total == 150
    assert frozen.count(*MAIN, state="frozen") == approx(50, abs=2), frozen


@counted
def test_calls_that_were_restarted_keep_their_names_and_objects(guest):
    text = run(guest, f"""
        start restarted; asleep; kill -STOP $pid; sleep 0.1; kill -CONT $pid; sleep 0.1
        wtread {QUICK} --pid $pid -d 0.1 --format waits""").stdout
    assert re.search(rf"polls-\S+  sleeping in {call('poll')} on pipe:", text), text
    assert re.search(r"waits-\S+  sleeping in futex on futex", text), text
    assert re.search(r"restarted-\S+  sleeping in restart_syscall\n", text), text


@pytest.mark.not_on("5.10", "6.1")
def test_worker_leaves_a_cpu_that_a_cpuset_isolates(guest):
    run(guest, """
        cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; mkdir quiet; cd /tmp
        trap 'echo member >/sys/fs/cgroup/quiet/cpuset.cpus.partition' EXIT
        observe pid=1 hz=100
        allowed() { grep -qx "Cpus_allowed_list:.$1" /proc/$(workers)/status; }
        allowed 0-1
        echo 1 >/sys/fs/cgroup/quiet/cpuset.cpus
        echo isolated >/sys/fs/cgroup/quiet/cpuset.cpus.partition
        eventually allowed 0
        echo member >/sys/fs/cgroup/quiet/cpuset.cpus.partition
        eventually allowed 0-1
        dismiss $watcher""", 60)
