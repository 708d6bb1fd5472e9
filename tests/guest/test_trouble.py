# SPDX-License-Identifier: GPL-2.0
"""An output that stalls or runs out of memory keeps no other from being finished."""

import subprocess
from pathlib import Path

import pytest
from folded import Profile
from invoke import reader_only, succeed
from scenario import QUICK

TOP = Path(__file__).resolve().parents[2]
pytestmark = [pytest.mark.shape("icount"), reader_only]

# "full" is a pipe with no room, whose reader never reads. "unopened" has no reader at all.
STALLED = """
    mkfifo full unopened
    exec 4<>full
    head -c 65536 /dev/zero >full
    start parked; asleep
    now() { cut -d ' ' -f 1 /proc/uptime; }
"""
OUTPUTS = "-o - -o unopened -o run.folded -o run.wt >full"


def assert_others_are_whole(guest, job, *stalled):
    for name in stalled:
        assert f"gave up on {name}, which is stalled" in job.stderr, job
    folded = guest.read("run.folded").decode()
    assert Profile.parse(folded).total >= 50
    assert succeed(guest, f"wtread {QUICK} -i run.wt").stdout == folded


def test_stalled_outputs_are_given_up_after_the_duration(guest):
    job = succeed(guest, STALLED + f"wtread {QUICK} -p $pid -d 1 {OUTPUTS} || echo $?")
    assert job.stdout == "1\n"
    assert_others_are_whole(guest, job, "standard output", "unopened")


@pytest.mark.parametrize("signal, options", [("TERM", ""), ("INT", "-d 1")])
def test_stalled_outputs_are_given_up_soon_after_a_signal(guest, signal, options):
    job = succeed(guest, STALLED + f"""
        wtread {QUICK} -p $pid {options} {OUTPUTS} &
        reader=$!
        sleep 4
        now; kill -{signal} $reader; wait $reader || echo $?; now
    """)
    before, status, after = map(float, job.stdout.split())
    assert status == 1 and after - before <= 5, job
    assert_others_are_whole(guest, job, "standard output", "unopened")


def test_a_frozen_file_system_holds_up_no_other_output(guest):
    """The kernel does not let a thread that waits for the thaw exit, so wtread ends only then."""
    job = succeed(guest, STALLED + f"""
        attach {QUICK} -p $pid -d 3 -o /mnt/disk/a.wt -o run.folded -o run.wt 2>messages
        trap 'fsfreeze --unfreeze /mnt/disk; cat messages >&2' EXIT
        fsfreeze --freeze /mnt/disk
        sleep 25
    """)
    assert_others_are_whole(guest, job, "/mnt/disk/a.wt")


LIMITED = """
    echo +memory >/sys/fs/cgroup/cgroup.subtree_control
    mkdir -p /sys/fs/cgroup/small/inner
    echo 32M >/sys/fs/cgroup/small/memory.max
    limited() { sh -c 'echo $$ >/sys/fs/cgroup/small/inner/cgroup.procs; exec "$@"' sh "$@"; }
"""


@pytest.mark.slow
def test_an_output_is_given_up_before_the_oom_killer_comes(guest, tmp_path):
    subprocess.run([TOP / "build/host/long_recording", tmp_path / "in.wt", "12000"], check=True)
    guest.write("/tmp/in.wt", (tmp_path / "in.wt").read_bytes())
    job = succeed(guest, LIMITED + """
        limited wtread -i in.wt -o dear.firefox.json -o cheap.folded -o copy.wt || echo $?
        ls
    """)
    assert job.stdout.split() == ["1", "cheap.folded", "copy.wt", "in.wt"], job
    assert "gave up on dear.firefox.json: it needs more memory than the limit" in job.stderr
    assert Profile.parse(guest.read("cheap.folded")).total == 100 * 12000
