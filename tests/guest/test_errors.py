# SPDX-License-Identifier: GPL-2.0
"""Each way in which a run can fail or be ended says so, and loses nothing."""

import re

import pytest
from folded import Profile
from invoke import assert_refused, attempt, counters, reader_only, succeed
from scenario import MAIN, QUICK, assert_all, play

pytestmark = pytest.mark.shape("icount")

PARAMETERS = "/sys/module/wtsample/parameters"
NOBODY = "/usr/bin/setpriv --reuid nobody --regid nogroup --clear-groups"


def only_with(*capabilities):
    return f"/usr/bin/setpriv --bounding-set -all{''.join(f',+{c}' for c in capabilities)}"


def test_module_not_loaded(guest):
    job = attempt(guest, "rmmod wtsample; wtread --pid 1")
    assert_refused(job, 1, "not loaded", "insmod")


def test_module_not_built_for_this_kernel(guest):
    job = attempt(guest, """
        rmmod wtsample
        mkdir -p /var/lib/dkms/wtsample
        trap 'rm -r /var/lib/dkms' EXIT
        wtread --pid 1
    """)
    release = guest.run("/busybox/uname -r").stdout.strip()
    assert_refused(job, 1, "not built for this kernel", f"linux-headers-{release}")


def test_device_missing_in_a_container(guest):
    job = attempt(guest, "unshare -m sh -c 'mount -t tmpfs none /dev && wtread --pid 1'")
    assert_refused(job, 1, "loaded, but", "container")


@reader_only
def test_abi_mismatch(guest):
    job = attempt(guest, "LD_PRELOAD=/opt/bin/libfuture_abi.so wtread --pid 1")
    assert_refused(job, 1, "ABI mismatch", "upgrade wtread")


def test_no_permission(guest):
    assert_refused(attempt(guest, f"{NOBODY} wtread --pid 1"), 1, "no permission to open", "sudo")
    for wrapper in only_with(), only_with("perfmon"), only_with("sys_ptrace"), "unshare -r":
        assert_refused(attempt(guest, f"{wrapper} wtread --pid 1 -d 1"), 1, "no permission",
                       "CAP_PERFMON", "CAP_SYS_ADMIN", "user namespace")


@pytest.mark.parametrize("capabilities", [["sys_admin"], ["perfmon", "sys_ptrace"]], ids="+".join)
def test_least_capabilities_are_enough(guest, capabilities):
    run = play(guest, f"start parked; {only_with(*capabilities)} wtread {QUICK} -p $pid -d 0.2")
    assert_all(run.profile, *MAIN, "inner", "schedule_[k]", mark="complete")


@pytest.mark.ends_guest
def test_signature_rejected_then_locked_down(guest):
    """Neither can be undone, so they share a guest, in which the module stays loaded but hidden."""
    hidden = "unshare -m sh -c 'mount -t tmpfs a /dev; mount -t tmpfs b /sys/module; wtread -p 1'"
    guest.run("echo integrity >/sys/kernel/security/lockdown")
    assert play(guest, f"wtread {QUICK} --pid 1 -d 0.1").profile.total == 10
    assert_refused(attempt(guest, hidden), 1, "not loaded", "trusted signature")
    refused = attempt(guest, "insmod /wtsample.ko")
    assert refused.returncode and "File exists" not in refused.stderr, refused
    assert_refused(attempt(guest, hidden), 1, "signature rejected", "mokutil")

    guest.run("echo confidentiality >/sys/kernel/security/lockdown")
    assert_refused(attempt(guest, "wtread --pid 1 -d 1"), 1, "locked down")
    assert_refused(attempt(guest, "rmmod wtsample; wtread --pid 1"), 1, "locked down")


@pytest.mark.parametrize("options, status, words", [
    ("--pid 1,4000000", 1, ["no such process: 4000000"]),
    ("--pid 2", 1, ["pid 2 is a kernel thread", "--kernel-threads"]),
    ("--cgroup absent.slice", 1, ["absent.slice"]),
    ("--cgroup nginx.service", 1, ["systemctl show -P ControlGroup nginx.service"]),
    ("--cgroup .", 1, ["not a cgroup v2"]),
    ("--cgroup /tmp", 1, ["not a cgroup v2"]),
    ("--pid 1 -F 10001", 2, ["--frequency"]),
    ("--pid 1 --buffer-size 4G", 1, ["max_ring_mb", "--buffer-size"]),
    ("--pid 1 -o /usr/out.txt", 1, ["/usr/out.txt"]),
    ("--pid 1 -o /tmp", 1, ["/tmp"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_refused_run_keeps_the_existing_output(guest, options, status, words):
    job = attempt(guest, f"echo precious >out.folded; wtread -o out.folded {options}")
    assert_refused(job, status, *words)
    assert succeed(guest, "ls; cat out.folded").stdout == "out.folded\nprecious\n"


def test_limit_on_captures(guest):
    job = attempt(guest, f"echo 1 >{PARAMETERS}/max_captures; attach -q -p 1; wtread -p 1 -d 1")
    assert_refused(job, 1, "limit of 1 captures", "max_captures")


def test_limit_on_threads_is_not_silent(guest):
    run = play(guest, f"""
        echo 5 >{PARAMETERS}/max_threads
        start crowd 0 20 0
        wtread {QUICK} -q -p $pid -d 0.2
    """)
    assert run.profile.total == 5 * 20
    assert re.fullmatch("wtread: warning: some threads were left out.*max_threads\n", run.summary)


@reader_only
def test_a_run_without_an_end_tells_of_missing_threads_at_once(guest):
    job = succeed(guest, f"""
        echo 1 >{PARAMETERS}/max_threads
        start crowd 0 2 0
        attach {QUICK} -p $pid --every 1h -o %s.folded 2>messages
        sleep 1; cat messages
    """)
    assert re.fullmatch("wtread: warning: some threads were left out.*\n", job.stdout)


@reader_only
def test_a_recording_is_not_replaced_by_its_own_view(guest):
    succeed(guest, "wtread --kernel-threads -d 0.1 -o run.wt")
    before = guest.read("run.wt")
    for source in "run.wt", "- <run.wt":
        job = attempt(guest, f"wtread --format folded -o ./run.wt -i {source}")
        assert_refused(job, 1, "run.wt")
    assert guest.read("run.wt") == before


FULL_DISK = """
    mkdir small
    mount -t tmpfs -o size=16k small small
    echo precious >small/{name}
    start naps
    attach --no-inline -p $pid -o small/{name} -o spare.folded {limit}
    dd if=/dev/zero of=small/filler 2>/dev/null || true
    wait $reader
"""


@pytest.mark.parametrize("name, limit", [("out.folded", "-d 1"), ("out.wt", "")])
@reader_only
@pytest.mark.slow
def test_full_disk(guest, name, limit):
    """A recording is written as it goes, so its failure ends a run that has no other end."""
    job = attempt(guest, FULL_DISK.format(name=name, limit=limit))
    assert_refused(job, 1, f"small/{name}", "No space")
    assert guest.read(f"small/{name}") == b"precious\n"
    ticks = Profile.parse(guest.read("spare.folded")).total
    assert ticks == 100 if limit else ticks > 0


@reader_only
def test_standard_output_that_cannot_be_written(guest):
    job = attempt(guest, f"wtread {QUICK} -p 1 -d 0.1 >/dev/full")
    assert_refused(job, 1, "standard output", "No space")


@pytest.mark.parametrize("signal", ["INT", "TERM", "HUP"])
def test_signals_write_the_whole_profile(guest, signal):
    """Twice over, as timeout sends them."""
    run = play(guest, f"""
        start parked; asleep
        attach {QUICK} --pid $pid -o out.folded --stats
        sleep 1.1
        kill -{signal} $reader $reader
        wait $reader
        kill -0 $pid
        cat out.folded
        fact files "$(stat -c '%n %a' *)"
    """)
    assert 110 <= run.profile.total <= 115
    assert run.profile.total == counters(run.summary)["module_ticks"]
    assert_all(run.profile, *MAIN, "inner", state="sleeping")
    assert run.facts["files"] == "out.folded 600"


@reader_only
def test_nohup_is_respected(guest):
    run = play(guest, f"""
        trap '' HUP
        attach {QUICK} --pid 1 -d 1
        kill -HUP $reader
        wait $reader
    """)
    assert run.profile.total == 100


@reader_only
def test_summary_and_quiet(guest):
    run = play(guest, f"start crowd 0 2 0; asleep; wtread {QUICK} --pid $pid -F 50 -d 1")
    totals, cost = run.summary.splitlines()
    assert re.fullmatch(r"wtread: 3 threads, 50 ticks in 1(\.0+)? s, 50.0 Hz achieved of 50; "
                        "0% lost, 0% truncated, 0% incomplete", totals)
    assert re.fullmatch(r"wtread: cost: .* in the module and .* in wtread \(.*% of one CPU\); "
                        r"peak memory [0-9.]+M", cost)
    assert play(guest, f"wtread {QUICK} -q --pid 1 -d 0.1").summary == ""


@reader_only
def test_a_terminal_gets_progress_and_a_report(guest):
    screen = succeed(guest, f"""
        start parked
        /usr/bin/script -qec "wtread {QUICK} --pid $pid -d 1" /dev/null
    """).stdout
    assert re.search(r"\rwtread: sampling 1 thread, 0\.\d s of 1", screen)
    assert re.search(r"100(\.0+)?%.*inner", screen) and "main;outer" not in screen
    assert "sampling" not in "".join(line.split("\r")[-1] for line in screen.split("\r\n"))


@pytest.mark.shape("icount", "smp2")
def test_several_readers_at_once(guest):
    succeed(guest, f"""
        start parked; first=$pid
        start crowd 0 3 0
        wtread {QUICK} -q -p $first -F 100 -d 1 -o a & a=$!
        wtread {QUICK} -q -p $first -F 7 -d 1 -o b & b=$!
        wtread {QUICK} -q -p $pid -F 300 -d 1 -o c
        wait $a; wait $b
    """)
    totals = [{thread: part.total for thread, part in
               Profile.parse(guest.read(name)).by_thread().items()} for name in "abc"]
    assert totals == [{"parked": 100}, {"parked": 7}, {"crowd": 300, "sleeper": 900}]


def test_rmmod_is_refused_until_sigkill_stops_everything(guest):
    job = succeed(guest, """
        echo precious >out.folded
        start naps
        attach -p $pid -F 1000 -o out.folded
        sleep 0.3
        rmmod wtsample 2>/dev/null && exit 1
        kill -KILL $reader
        wait $reader || true
        sleep 0.1
        before=$(awk '/LOC:/ { print $2 }' /proc/interrupts)
        kill -STOP $pid
        sleep 1
        echo $(($(awk '/LOC:/ { print $2 }' /proc/interrupts) - before))
        rmmod wtsample
        cat out.folded
    """)
    timer_interrupts, contents = job.stdout.split()
    assert int(timer_interrupts) < 500
    assert contents == "precious"
