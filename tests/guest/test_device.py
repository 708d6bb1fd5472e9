# SPDX-License-Identifier: GPL-2.0
"""What /dev/wtsample guarantees. The cases behind "wtcheck" are in tests/torture/wtcheck."""

import pytest

from device import STORMS, reports, run

VISIT = """
    mkdir disk
    mount -t tmpfs disk disk
    cp /opt/bin/crowd disk/visitor
    start disk/visitor 0 1 0"""


def refusal(guest, script):
    """The one line that the script's last command fails with."""
    job = run(guest, f'{script} 2>refusal || echo "status $?"; cat refusal')
    status, line = job.stdout.splitlines()
    assert status == "status 1"
    return line


def test_only_root_can_open_it(guest):
    assert run(guest, "stat -c '%a %u %g %F' /dev/wtsample").stdout == \
        "600 0 0 character special file\n"


def test_capabilities_are_asked_of_whoever_holds_the_descriptor(guest):
    run(guest, "wtcheck capabilities")


@pytest.mark.parametrize("cases", ["requests", "mappings", "consumer 100", "sharing 2",
                                   "pid-reuse", "memory", "recipes"])
def test_abi(guest, cases):
    run(guest, f"wtcheck {cases}; nothing_left")


def test_limit_on_ring_memory_covers_all_captures(guest):
    line = refusal(guest, """
        parameter max_ring_mb 3
        observe pid=1 hz=10 ring=2048
        wtcheck watch pid=1 once=1 ring=1024 >/dev/null
        wtread --pid 1 -d 1 --buffer-size 2M""")
    assert "limit of 3 MiB" in line and "--buffer-size" in line and "max_ring_mb" in line


def test_parameters_out_of_range_are_refused(guest):
    job = run(guest, """
        for name in cpu_percent max_captures max_ring_mb max_threads; do
            for value in 0 -1 4294967297 many; do refuse parameter $name $value; done
        done
        refuse parameter cpu_percent 91
        cat /sys/module/wtsample/parameters/*
        rmmod wtsample
        refuse insmod /wtsample.ko max_captures=0""")
    assert job.stdout.split() == ["10", "16", "512", "131072"]


def test_sigkill_stops_everything_and_only_then_can_it_be_unloaded(guest):
    run(guest, """
        start crowd 0 2 2
        attach --pid $pid -F 1000 >/dev/null
        [ -n "$(workers)" ]
        refuse rmmod wtsample
        kill -KILL $reader
        nothing_left
        exec 4</dev/wtsample
        refuse rmmod wtsample
        exec 4<&-
        eventually grep -qx 0 /sys/module/wtsample/refcnt
        rmmod wtsample""")


@pytest.mark.shape("icount3")
def test_readers_have_their_own_targets_and_rates(guest):
    counts = reports(guest, """
        for sleepers in 1 3 5; do
            start crowd 0 $sleepers 0
            asleep
            observe pid=$pid hz=${sleepers}0 ticks=${sleepers}0
            watchers="$watchers $watcher"
        done
        [ "$(workers | wc -l)" = 3 ]
        for watcher in $watchers; do collect $watcher; done""")
    assert [(c["samples"], c["ticks"], c["lost"]) for c in counts] == \
        [(2, 10, 0), (4, 30, 0), (6, 50, 0)]


@pytest.mark.shape("icount3")
def test_a_target_that_has_gone_does_not_block_umount(guest):
    job = run(guest, VISIT + """
        attach --pid 1,$pid --no-inline
        sleep 5
        kill $pid
        sleep 1
        umount disk
        detach""")
    assert ";sleeper;" in job.stdout


@pytest.mark.shape("icount3")
def test_a_stopped_reader_blocks_umount_for_a_few_seconds_at_most(guest):
    run(guest, VISIT + """
        observe pid=$pid hz=10
        sleep 1
        kill -STOP $watcher
        kill $pid
        sleep 1
        refuse umount disk
        sleep 5
        umount disk
        kill -CONT $watcher
        collect $watcher""")


@pytest.mark.shape("icount3")
def test_stream_on_one_cpu(guest):
    """Here the checker can also tell that no running thread's sample covers a second tick."""
    counts, = reports(guest, f"""
        start storm {" ".join(STORMS)}
        wtcheck watch pid=$pid follow=1 hz=1000 ring=64 samples=600 exits=1 unmaps=1 lag=30""")
    assert counts["running"] and counts["exits"] and counts["unmaps"] and counts["lost_ring"]


@pytest.mark.shape("icount3")
def test_a_newborns_sample_does_not_cover_skipped_ticks(guest):
    """Just over the cap, ticks fire late and are skipped by turns."""
    counts, = reports(guest, """
        parameter cpu_percent 20
        start storm births
        wtcheck watch pid=$pid hz=1300 samples=4000 skipped=400""")
    assert counts["running"] and counts["skipped"] >= 400


@pytest.mark.shape("icount3")
@pytest.mark.parametrize("percent, captures", [(10, 1), (10, 3), (30, 1)])
def test_cpu_cap(guest, percent, captures):
    """By what a bystander loses. The readers are stopped, and their rings too big to fill."""
    alone, beside, *watched = reports(guest, f"""
        parameter cpu_percent {percent}
        start crowd 0 20 2
        pace 500
        for _ in $(seq {captures}); do
            observe pid=$pid hz=10000 ring=2048
            watchers="$watchers $watcher"
        done
        kill -STOP $watchers
        pace 700 >/dev/null # the credit that a capture starts with
        pace 500
        kill -CONT $watchers
        for watcher in $watchers; do dismiss $watcher; done""")
    taken = 100 * (1 - beside["steps"] / alone["steps"])
    assert len(watched) == captures
    assert all(counts["skipped"] for counts in watched), "the cap was never reached"
    assert percent / 2 < taken < percent * 1.2


@pytest.mark.ends_guest
def test_lockdown(guest):
    assert "locked down" in refusal(guest, "wtcheck lockdown; wtread --pid 1 -d 1")
