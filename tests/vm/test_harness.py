"""The harness must fail when it should, or no other guest test means anything."""

import runpy
import time

import pytest
from guest import HERE, GuestError


@pytest.mark.parametrize("words, cpus", [("", 2), ("--icount", 1), ("--icount --cpus 3", 3)])
def test_run_gives_the_cpus_asked_for(words, cpus):
    run = runpy.run_path(HERE / "run")
    assert run["shape_of"](run["parse_arguments"]([*words.split(), "true"])).cpus == cpus


def test_status_and_output_come_back(guest):
    job = guest.run("echo out; echo err >&2; sleep 1000 & exit 3", check=False)
    assert (job.returncode, job.stdout, job.stderr) == (3, "out\n", "err\n")
    with pytest.raises(GuestError, match="exit status 137"):
        guest.run("kill -9 $$")


def test_files_keep_every_byte(guest):
    data = bytes(range(256)) * 1024
    guest.write("/tmp/a b/data", data)
    assert guest.read("/tmp/a b/data") == data


def test_reset_leaves_no_process_or_file(guest):
    job = guest.start("touch /tmp/left; setsid sleep 1000 & echo $! started; wait")
    pid = job.wait_for("started").stdout.split()[0]
    guest.reset()
    guest.run(f"test ! -e /proc/{pid} && test ! -e /tmp/left && test -e /sys/module/wtsample")


def test_a_kernel_warning_is_a_failure_and_stops_the_guest(guest, monkeypatch):
    stops = []
    monkeypatch.setattr(guest, "stop", lambda: stops.append(True))  # which spares a boot
    guest.run("echo '<4>WARNING: planted by the test' >/dev/kmsg")
    with pytest.raises(GuestError, match="planted by the test"):
        # Newer kernels leave the console to a thread.
        for _ in range(100):
            guest.check_kernel()
            time.sleep(0.1)
    assert stops


@pytest.mark.slow
def test_the_kernel_can_patch_code_that_another_cpu_runs(guest):
    """Each write flips a static key in the scheduler. QEMU 7.2 dies of "Oops: int3"."""
    guest.run("""
        for _ in 1 2 3; do taskset 2 micronaps >/dev/null & done
        taskset -p 1 $$
        for _ in $(seq 30); do
            echo 1 >/proc/sys/kernel/sched_schedstats
            echo 0 >/proc/sys/kernel/sched_schedstats
        done""")


def test_two_nodes_a_disk_and_swap(guest):
    assert guest.run("cat /sys/devices/system/node/online").stdout == "0-1\n"
    guest.run("swapon /dev/vdb && grep '/mnt/disk ext4' /proc/mounts")


@pytest.mark.shape("icount3")
@pytest.mark.ends_guest
def test_a_time_out_is_a_failure(guest):
    guest.run("sleep 1")
    job = guest.start("echo so far; while :; do :; done").wait_for("so far")
    with pytest.raises(GuestError, match="(?s)timed out.*--- stdout\nso far"):
        job.wait(timeout=0.5)
    assert not guest.alive
