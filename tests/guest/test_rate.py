# SPDX-License-Identifier: GPL-2.0
"""Many threads: the ring that they need, and what is said when the rate is lowered for them."""

import pytest
from invoke import counters, reader_only, succeed
from scenario import QUICK

pytestmark = [reader_only, pytest.mark.shape("icount")]


def test_the_default_ring_grows_with_the_threads(guest):
    job = succeed(guest, f"""
        mkdir /sys/fs/cgroup/many /sys/fs/cgroup/few
        start crowd 0 2100 0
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
