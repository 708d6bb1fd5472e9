# SPDX-License-Identifier: GPL-2.0
"""wtread ends, and lets go of mounts, whatever hangs: a file system, standard error, or itself.

The guests count instructions, so the times here do not depend on the host.
"""

import re

import pytest
from invoke import counters, reader_only, succeed
from scenario import QUICK, assert_all, play

pytestmark = [pytest.mark.shape("icount"), reader_only]

NO_ANSWER = "its file system did not answer"

CLOCK = """
    now() { cut -d . -f 1 /proc/uptime; }
    timed() { began=$(now); "$@"; fact seconds $(($(now) - began)); }
"""

# `serve FROM TO OPTION...` mounts with bindfs, whose server is $server.
FUSE = CLOCK + """
    modprobe fuse
    mkdir real lower fuse
    cp /opt/bin/parked real
    trap 'kill -9 $servers; umount -l fuse lower 2>/dev/null || true' EXIT
    serve() {
        from=$1 to=$2; shift 2
        $owner bindfs -f "$@" "$from" "$to" >/dev/null 2>&1 &
        server=$! servers="$servers $!"
        until grep -q " /tmp/$to " /proc/mounts; do sleep 0.02; done
    }
"""

# A request that a server has taken cannot be killed. The upper one takes ours, and waits.
HANGS = {
    "stopped": "serve real fuse; hung=$server",
    "without allow_other": "serve real fuse --no-allow-other; hung=$server",
    "unkillable": "serve real lower; hung=$server; serve lower fuse",
}


@pytest.mark.parametrize("hang", HANGS)
def test_one_look_at_a_program_on_a_hung_file_system(guest, hang):
    run = play(guest, FUSE + f"""
        {HANGS[hang]}
        start fuse/parked
        asleep
        kill -STOP $hung
        look() {{ echo "$(wtread -p $pid --once --format folded {QUICK} | cat)"; }}
        timed look""")
    assert int(run.facts["seconds"]) <= 4
    assert_all(run.profile, "parked+0x*", "pause")
    assert f"warning: /tmp/fuse/parked: {NO_ANSWER}" in run.summary
    assert "-dbgsym" not in run.summary


def test_another_users_fuse_mount_is_not_even_asked(guest):
    run = play(guest, FUSE + f"""
        chmod 755 . real
        owner="/usr/bin/setpriv --ruid 1000 --rgid 1000 --clear-groups"
        serve real fuse --no-allow-other
        start /usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups sh -c 'exec fuse/parked'
        asleep
        kill -STOP $server
        wtread -p $pid --once --format folded {QUICK}""")
    assert_all(run.profile, "parked+0x*", "pause")
    assert "warning: /tmp/fuse/parked: wtread may not read it" in run.summary


def test_a_file_system_that_hangs_while_its_file_is_open(guest):
    """Closing the file waits for the server too. The capture must be gone all the same."""
    run = play(guest, FUSE + f"""
        serve real fuse
        start fuse/parked
        asleep
        attach -p $pid -d 2 {QUICK}
        sleep 1
        kill -STOP $server
        timed wait $reader
        rmmod wtsample
        insmod /wtsample.ko""")
    assert int(run.facts["seconds"]) <= 3
    assert_all(run.profile, "main", "outer", "inner")
    assert run.profile.total == 200


def test_a_debug_directory_that_hangs_costs_only_its_own_files(guest):
    run = play(guest, FUSE + """
        serve real fuse
        start unshare -m sh -c 'mount --bind fuse /usr/lib/debug && exec parked'
        asleep
        kill -STOP $server
        timed wtread -p $pid -d 1""")
    assert int(run.facts["seconds"]) <= 6
    assert_all(run.profile, "main", "outer", "inner")
    assert "warning: /usr/lib/debug/.build-id/" in run.summary and NO_ANSWER in run.summary


def test_an_output_on_a_hung_file_system_does_not_keep_wtread_from_exiting(guest):
    """The kernel's own closing of the output, at the exit, would wait for the server."""
    run = play(guest, FUSE + f"""
        serve real fuse
        start parked
        asleep
        attach -p $pid {QUICK} -o fuse/out.folded -o out.folded
        sleep 1
        kill -STOP $server
        finish() {{ detach || fact status $?; }}
        timed finish
        cat out.folded""")
    assert run.facts["status"] == "1" and int(run.facts["seconds"]) <= 5
    assert "fuse/out.folded" in run.summary
    assert_all(run.profile, "main", "outer", "inner")


MOUNTED = """
    mkdir disk
    mount -t tmpfs none disk
    cp /opt/bin/parked disk
"""


def test_a_stopped_wtread_lets_go_of_the_files_that_it_has_read(guest):
    run = play(guest, MOUNTED + f"""
        start disk/parked
        attach -p 1,$pid {QUICK}
        sleep 1
        kill -STOP $reader
        kill $pid
        sleep 7
        umount disk
        kill -CONT $reader
        detach""")
    assert run.profile.percent("main", "outer", "inner") > 0


def test_a_file_that_another_mount_also_shows_does_not_keep_the_first_busy(guest):
    run = play(guest, MOUNTED + f"""
        mkdir other
        mount --bind disk other
        trap 'umount -l other' EXIT
        start disk/parked
        first=$pid
        attach --all {QUICK}
        sleep 1
        start other/parked
        sleep 1
        kill $first
        sleep 1
        umount disk
        detach""")
    assert run.profile.percent("main", "outer", "inner") > 0


def test_a_late_wtread_finds_a_file_by_its_path_or_says_why_not(guest):
    run = play(guest, MOUNTED + f"""
        cp disk/parked disk/gone
        trap 'umount disk' EXIT
        attach --all -F 10 {QUICK}
        kill -STOP $reader
        for program in parked gone; do
            start disk/$program
            sleep 1
            kill $pid
        done
        rm disk/gone
        sleep 8
        kill -CONT $reader
        detach""")
    assert run.profile.percent("main", "outer", "inner") > 0
    assert run.profile.percent("gone+0x*") > 0
    advice = [line for line in run.summary.splitlines() if "/tmp/disk/" in line]
    assert advice and all("/tmp/disk/gone" in line and "5 s late" in line for line in advice)


# Descriptor 4 is a pipe that is full, and that nobody reads.
FULL_PIPE = CLOCK + """
    mkfifo full
    exec 4<>full
    head -c 65536 /dev/zero >&4
    start parked
    asleep
"""


def test_a_stalled_standard_error_holds_up_neither_the_profile_nor_the_exit(guest):
    run = play(guest, FULL_PIPE + f"""
        attach -p $pid {QUICK} -o out.folded 2>&4
        sleep 1
        timed detach
        cat out.folded""")
    assert int(run.facts["seconds"]) <= 5
    assert_all(run.profile, "main", "outer", "inner")


def test_a_second_signal_ends_wtread_at_once(guest):
    job = succeed(guest, FULL_PIPE + f"""
        attach -p $pid {QUICK} >&4
        sleep 1
        kill $reader
        sleep 1
        kill $reader
        finish() {{ wait $reader || fact status $?; }}
        timed finish""")
    assert re.search(r"^fact status=1\nfact seconds=[01]$", job.stderr, re.MULTILINE), job
    assert "ended by a second signal" in job.stderr


def test_one_request_that_arrives_as_two_signals_still_gives_a_profile(guest):
    run = play(guest, """
        start parked
        asleep
        attach -p $pid
        sleep 0.1
        kill -TERM $reader
        kill -HUP $reader
        wait $reader""")
    assert_all(run.profile, "main", "outer", "inner")


def test_a_replay_reports_the_health_of_its_capture(guest):
    job = succeed(guest, """
        start dozers 20 5
        attach -p $pid --buffer-size 64k --stats --no-inline -o run.wt 2>live
        kill -STOP $reader
        sleep 0.3
        kill -CONT $reader
        detach
        wtread -i run.wt --stats >/dev/null
        cat live""")
    live, replayed = counters(job.stdout), counters(job.stderr)
    assert live["lost_ring"] > 0
    for key in ("module_ticks", "ticks_skipped", "lost_ring", "lost_budget", "rate_achieved"):
        assert replayed[key] == live[key], key
    assert "lost: the ring was full" in job.stderr
