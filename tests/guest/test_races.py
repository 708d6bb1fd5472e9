# SPDX-License-Identifier: GPL-2.0
"""All of wtread's threads, and its helper's, under ThreadSanitizer."""

import re

import pytest
from arch import ARCH, HOST
from invoke import counters, reader_only, succeed

# The sanitizer's library is installed only for this machine.
pytestmark = [pytest.mark.shape("icount"), reader_only, pytest.mark.slow,
              pytest.mark.not_on(*{ARCH.name} - {HOST})]


def sanitized(guest, script):
    """Reports go to files, since the helper has no standard error."""
    job = succeed(guest, f"""
        # The sanitizer makes the reader several times dearer, and the cap covers it.
        echo 90 >/sys/module/wtsample/parameters/cpu_percent
        mkdir bin races
        cp /src/build/tsan/wtread bin
        PATH=/tmp/bin:$PATH
        TSAN_OPTIONS=help=1 wtread --version 2>&1 | grep -c ThreadSanitizer >/dev/null
        export TSAN_OPTIONS="log_path=/tmp/races/log exitcode=0 atexit_sleep_ms=0"
        {script}
        find races -type f -exec cat {{}} +""")
    assert not job.stdout, job.stdout
    # Its first samples can pass even that cap.
    assert not re.search("warning: (?!every thread was sampled at)", job.stderr), job.stderr
    return job


def test_a_command_whose_processes_come_and_go_and_its_replay(guest):
    job = sanitized(guest, """
        wtread --no-inline --stats -o run.wt -o run.html -- sh -c '
            for copy in 1 2 3 4; do
                cp /opt/bin/parked $copy
                timeout 0.3 ./$copy >/dev/null
            done; true'
        wtread -q -i run.wt -o run.folded
        grep -q 'main;outer;inner' run.folded""")
    assert counters(job.stderr)["threads"] > 4


def test_rotation_until_a_signal_with_files_that_expire_meanwhile(guest):
    job = sanitized(guest, """
        start parked
        attach -p $pid -F 10 --no-inline --stats --every 2s --keep 2 -o '%s.folded' -o '%s.wt'
        sleep 7
        detach""")
    assert counters(job.stderr)["files"] >= 6
