# SPDX-License-Identifier: GPL-2.0
"""Part of make test-torture: one counted CPU to share, and little enough memory to use it up."""

import re

import pytest

from device import reports, run
from guest import Shape

pytestmark = [pytest.mark.long, pytest.mark.kernels("6.12-rt"),
              pytest.mark.shape(Shape(cpus=1, icount=0, memory=768))]

TIMEOUT = 900


def test_a_bystander_of_ten_thousand_threads_at_ten_kilohertz(guest):
    alone, starting, steady = reports(guest, """
        echo 20000 >/proc/sys/kernel/threads-max
        start crowd 0 10000 2
        sleep 1
        pace 200
        pace 600 >starting &
        attach --pid $pid -F 10000 --no-inline >/dev/null 2>summary
        sleep 2
        cat starting
        pace 200
        detach""", TIMEOUT)
    summary = guest.read("/tmp/summary").decode()
    print(alone, starting, steady, summary)
    assert starting["longest_ms"] < 50 and steady["longest_ms"] < 10
    assert steady["steps"] > 0.85 * alone["steps"]
    assert re.search(r"10003 threads, .* [0-9.]+ Hz achieved of 10000", summary)


def test_a_ring_larger_than_memory_kills_nothing(guest):
    job = run(guest, """
        parameter max_ring_mb 1024
        refuse wtread --pid 1 -d 1 --buffer-size 1G
        nothing_left""", TIMEOUT)
    assert "no memory" in job.stderr and "Out of memory" not in guest.console()


def test_the_machine_runs_out_of_memory(guest):
    counts, = reports(guest, """
        observe all=1
        refuse sh -c 'echo 1000 >/proc/self/oom_score_adj; exec storm hog' >/dev/null
        dismiss $watcher
        nothing_left""", TIMEOUT)
    assert counts["space_exits"] and re.search(r"Out of memory: Killed.*\(storm\)", guest.console())
