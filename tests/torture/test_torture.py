# SPDX-License-Identifier: GPL-2.0
"""make test-torture. A kernel warning, a time-out or a breach of the ABI fails a test.

Each test runs until it has done a set amount of work, so a busy host makes it slower, not weaker.
"""

import random
import subprocess

import pytest

from arch import ARCH
from device import STORMS, reports, run
from folded import Profile
from guest import Shape
from tracers import tracing

# On the host's clock the debug kernel does little but serve its own timer, so its instructions
# are counted. Counted CPUs take turns, which is slow, so most of its tests have just one.
FOUR_COUNTED = Shape(cpus=4, icount=0)
usual_machine = pytest.mark.shape.with_args(lambda k: "icount" if k == "debug" else "smp4")
four_cpus = pytest.mark.shape.with_args(lambda k: FOUR_COUNTED if k == "debug" else "smp4")

pytestmark = [pytest.mark.long, usual_machine]

TIMEOUT = 900
EVERY_STORM = "storm " + " ".join(STORMS)
CPUS = "/sys/devices/system/cpu"


@pytest.fixture(autouse=True)
def leaves_nothing(guest):
    # An emulated CPU is so slow that the default cap would leave few ticks to go wrong.
    script = f"parameter cpu_percent {80 if guest.shape.cpus > 1 else 30}"
    # Lockdep turns itself off when its tables are full. kmemleak scans once, at the end.
    checks = "grep 'debug_locks: *1' /proc/lockdep_stats; echo scan=off >/sys/kernel/debug/kmemleak"
    run(guest, f"{script}; {checks}" if guest.kernel == "debug" else script)
    yield
    if guest.alive:
        run(guest, "kill -KILL -1 || true; nothing_left", TIMEOUT)


def amount(guest, usual, debug):
    """The debug kernel's checkers make a system call tens of times dearer."""
    return debug if guest.kernel == "debug" else usual


def torture(guest, script):
    results = reports(guest, script, TIMEOUT)
    print(*results, sep="\n")
    return results


# Targets


@pytest.mark.parametrize("kind, evidence", [
    ("threads", "exits"), ("forks", "space_exits"), ("execs", "space_exits"),
    ("exits", "space_exits"), ("maps", "unmaps"), ("stacks", "running"), ("waits", "running"),
])
def test_storm(guest, kind, evidence):
    """From a file system that can be unmounted only if every file and root has been let go."""
    prompt, slow = torture(guest, f"""
        mkdir disk
        mount -t tmpfs disk disk
        cp /opt/bin/storm disk
        start disk/storm {kind}
        observe pid=$pid follow=1 ring=64 lag=100 teach=1 gaps=1 merge=1
        wtcheck watch pid=$pid follow=1 teach=1 samples={amount(guest, 1000, 150)} {evidence}=3
        kill -KILL $pid
        collect $watcher
        eventually umount disk""")
    assert prompt[evidence] >= 3 and slow["gone"]


@four_cpus
def test_every_storm_at_once(guest):
    counts, = torture(guest, f"""
        start {EVERY_STORM}
        wtcheck watch pid=$pid follow=1 teach=1 samples={amount(guest, 2000, 200)} exits=10 \\
            recognised=10""")
    assert counts["running"] and counts["exits"] and counts["recognised"]


@four_cpus
def test_recognised_stacks_are_exact(guest):
    """Each storm has a process, or the changing mappings of one would end the patterns of all."""
    enough = amount(guest, 1000, 50)
    runs = torture(guest, f"""
        start sh -c 'for kind in {" ".join(STORMS)}; do storm $kind & done; wait'
        count() {{ sed -n 's/.*"'$1'": \\([0-9]*\\).*/\\1/p' summary; }}
        user=0 kernel=0
        while [ $user -lt {enough} ] || [ $kernel -lt {enough // 2} ]; do
            wtread --pid $pid --follow -F 200 -d 8 --no-inline --check-stacks --stats \\
                >/dev/null 2>summary || {{ cat summary >&2; false; }}
            tail -n 1 summary
            user=$((user + $(count stacks_checked)))
            kernel=$((kernel + $(count kernel_stacks_checked)))
        done""")
    for kind in ("stacks", "kernel_stacks"):
        assert sum(stats[f"{kind}_checked"] for stats in runs) >= enough / 2
        assert not any(stats[f"{kind}_differed"] for stats in runs)


@four_cpus
def test_wait_chains(guest):
    """The storm's children are outside one target, inside another, and waited for by both."""
    alone, following, everything = torture(guest, f"""
        group=/sys/fs/cgroup/limited
        mkdir $group
        if [ {guest.kernel} != debug ]; then
            echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
            echo 10000 20000 >$group/cpu.max
        fi
        start sh -c "echo \\$\\$ >$group/cgroup.procs; exec storm chains chains waits maps threads"
        observe all=1 kthreads=1 ring=64 lag=50 hz=200 chains=1 teach=1 gaps=1
        for follow in 0 1; do
            wtcheck watch pid=$pid follow=$follow hz=500 chains=1 teach=1 samples=1 \\
                links={amount(guest, 1000, 100)} link_kinds=$((6 * follow))
            wtcheck watch pid=$pid follow=$follow once=1 chains=1 >/dev/null
        done
        kill -KILL $pid
        dismiss $watcher""")
    assert alone["outsiders"] and following["links"] and everything["links"]
    assert alone["wakes"] and bin(alone["link_kinds"] | following["link_kinds"]).count("1") >= 6


def test_chains_that_stay(guest):
    """Every kind of lock and end, while captures come and go and the waiters are killed."""
    *_, last = torture(guest, """
        start owners; read -r owners <&3
        start other_ends; read -r ends <&3
        sleep 1
        for scene in $(echo $owners,$ends | tr , ' '); do
            wtcheck watch pid=$scene ticks=3 hz=100 chains=1 >/dev/null
        done
        observe all=1 hz=100 chains=1
        wtread --no-inline --wakers --pid $owners,$ends -d 1 >/dev/null
        for scene in $(echo $owners,$ends | tr , ' '); do kill -KILL $scene || true; done
        dismiss $watcher""")
    assert bin(last["link_kinds"]).count("1") >= 9


def test_pid_reuse(guest):
    counts, = torture(guest, """
        wtcheck pid-reuse
        limit=/proc/sys/kernel/pid_max
        trap "echo $(cat $limit) >$limit" EXIT
        echo 340 >$limit # numbers start again from 300
        start storm threads forks
        wtcheck watch pid=$pid follow=1 samples=1 exits=80""")
    assert counts["exits"] >= 80


def test_oom_killer(guest):
    counts, = torture(guest, """
        group=/sys/fs/cgroup/small
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        mkdir $group
        echo 8M >$group/memory.max
        observe cgroup=$group
        for _ in 1 2 3; do
            refuse sh -c "echo \\$\\$ >$group/cgroup.procs; exec storm hog maps" >/dev/null
        done
        grep -q 'oom_kill [1-9]' $group/memory.events
        dismiss $watcher""")
    assert counts["space_exits"] >= 3


def test_cgroup_frozen_left_and_removed(guest):
    counts, = torture(guest, f"""
        group=/sys/fs/cgroup/cold
        mkdir $group
        observe cgroup=$group
        start {EVERY_STORM}
        for _ in $(seq {amount(guest, 3, 1)}); do
            echo $pid >$group/cgroup.procs
            echo 1 >$group/cgroup.freeze
            eventually grep -q 'frozen 1' $group/cgroup.events
            wtcheck watch cgroup=$group once=1 | grep -q '"stopped": [1-9]'
            echo 0 >$group/cgroup.freeze
            echo $pid >/sys/fs/cgroup/cgroup.procs
        done
        echo $pid >$group/cgroup.procs
        echo 1 >$group/cgroup.freeze
        kill -KILL $pid
        eventually sh -c "echo 1 >$group/cgroup.kill; rmdir $group"
        dismiss $watcher""")
    assert counts["stopped"] and counts["exits"]


def test_target_under_gdb(guest):
    counts, = torture(guest, """
        start crowd 0 2 2
        observe pid=$pid hz=100
        # Without its Python modules or any symbols, which take minutes to read here.
        gdb -nx -q -batch -readnever -D /nonexistent -iex 'set auto-solib-add off' -p $pid \\
            -ex 'thread 5' -ex 'stepi 30' -ex kill >gdb.log 2>&1
        grep -q 'killed' gdb.log || { cat gdb.log >&2; false; }
        collect $watcher""")
    assert counts["stopped"] and counts["gone"] and counts["exits"] == 5


def test_wtread_profiles_itself(guest):
    job = run(guest, "sh -c 'exec wtread --pid $$ -F 10000 -d 2 --no-inline'", TIMEOUT)
    assert Profile.parse(job.stdout).count("main", thread="wtread")


def test_wtread_profiles_everything(guest):
    job = run(guest, f"""
        start {EVERY_STORM}
        observe all=1 kthreads=1 samples={amount(guest, 1500, 400)}
        attach --all --kernel-threads -F 10000 --no-inline
        collect $watcher >&2
        kill $pid
        detach""", TIMEOUT)
    profile = Profile.parse(job.stdout)
    assert profile.count("repeat", thread="storm") and profile.count(thread="kthreadd")
    assert "made no sense" not in job.stderr


# The machine and the module


@four_cpus
def test_cpus_go_offline(guest):
    """Each time with the worker and its timer on that CPU, and threads to interrupt."""
    counts, = torture(guest, f"""
        parameter cpu_percent 30
        start {amount(guest, "storm threads stacks", "crowd 0 0 4")}
        observe pid=$pid teach=1
        worker=$(workers)
        for _ in $(seq {amount(guest, 3, 1)}); do
            for cpu in {amount(guest, "1 2 3", "2 3")}; do
                taskset -pc $cpu $worker >&2
                sleep 0.02
                echo 0 >{CPUS}/cpu$cpu/online
            done
            for cpu in 1 2 3; do echo 1 >{CPUS}/cpu$cpu/online; done
        done
        dismiss $watcher""")
    assert counts["samples"] > 20


@pytest.mark.kernels("6.1", "6.12-rt")
@pytest.mark.parametrize("tracers", [["kretprobe"], ["graph"], ["kretprobe", "graph"]],
                         ids="+".join)
def test_tracers_replace_return_addresses(guest, tracers):
    """Threads wake on other CPUs while their stacks are walked."""
    counts, = torture(guest, tracing(*tracers) + """
        start micronaps
        for _ in 1 2 3 4 5 6; do micronaps >/dev/null & done
        start storm threads exits waits
        wtcheck watch all=1 teach=1 check=1 samples=5000 exits=10""")
    assert counts["samples"] >= 5000


def test_loads_and_unloads(guest, tmp_path):
    # Most of the file is debug information, which each load would read.
    subprocess.run([*ARCH.tool("strip"), "--strip-debug", "-o", tmp_path / "lean.ko", guest.module],
                   check=True)
    guest.write("/tmp/lean.ko", (tmp_path / "lean.ko").read_bytes())
    run(guest, "wtcheck cycles lean.ko 1000", 2 * TIMEOUT)


@pytest.mark.kernels("6.12-rt")
def test_ring_memory_comes_back(guest):
    """kmemleak does not follow pages."""
    available = "grep MemAvailable /proc/meminfo | tr -dc '0-9\\n'"
    before, after = map(int, run(guest, f"""
        {available}
        for _ in $(seq 12); do wtcheck watch pid=1 once=1 ring=16384 >/dev/null; done
        {available}""", TIMEOUT).stdout.split())
    assert before - after < 12 * 16384 / 2


FAULTS = """
    faults() {
        for pool in failslab fail_page_alloc; do echo "$2" >/sys/kernel/debug/$pool/$1; done
    }
    faults verbose 0
    faults ignore-gfp-wait N
    echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
"""


@pytest.mark.kernels("debug")
def test_each_allocation_of_start_fails(guest):
    counts, = torture(guest, FAULTS + "wtcheck allocations")
    assert counts["refused"] > 20


@pytest.mark.kernels("debug")
def test_allocations_of_the_worker_fail(guest):
    counts, = torture(guest, FAULTS + """
        observe pid=$$ follow=1 teach=1 samples=300 exits=20
        echo 1 >/proc/$(workers)/make-it-fail
        trap 'faults probability 0' EXIT
        faults task-filter Y
        faults times -1
        faults probability 20
        start storm threads forks maps
        collect $watcher""")
    assert counts["refused"] and counts["exits"]


# Readers


def test_readers_killed_and_stopped_at_random(guest):
    dice = random.Random(5)
    readers = ["wtread --pid $pid --follow -F 10000 --no-inline --buffer-size 256K",
               "wtcheck watch pid=$pid follow=1 ring=64 teach=1 gaps=1 merge=1",
               "wtcheck watch all=1 ring=16384 teach=1"]
    target = amount(guest, "storm execs maps", "crowd 0 2 2")
    script = f"start {target}\nobserve pid=$pid follow=1 hz=100 teach=1 gaps=1\n"
    for _ in range(amount(guest, 12, 6)):
        script += f"{dice.choice(readers)} >/dev/null &\n"
        # Half are hit while they start, and half once they have.
        if dice.random() < 0.5:
            script += "eventually grep -q /dev/wtsample /proc/$!/maps\n"
        for signal in [*dice.choices(["STOP", "CONT"], k=dice.randrange(3)), "KILL"]:
            script += f"sleep {dice.random() / 5:.3f}; kill -{signal} $!\n"
        script += "wait $! || [ $? = 137 ]\n"
    counts, = torture(guest, script + "dismiss $watcher")
    assert counts["samples"]


def test_as_many_readers_as_allowed(guest):
    counts = torture(guest, """
        start storm threads forks
        for number in $(seq 16); do
            observe pid=$pid follow=$((number % 2)) hz=$((number * 625)) ring=64
            watchers="$watchers $watcher"
        done
        refuse wtread --pid $pid -d 1 2>refusal
        grep -q 'limit of 16 captures' refusal
        kill $pid
        for watcher in $watchers; do collect $watcher; done""")
    assert len(counts) == 16 and all(c["gone"] for c in counts)
    assert all(c["samples"] for c in counts[:-1])


def test_misuse(guest):
    torture(guest, f"""
        wtcheck requests
        wtcheck mappings
        wtcheck capabilities
        wtcheck consumer {amount(guest, 300, 100)}
        wtcheck sharing {amount(guest, 8, 3)}""")


def test_random_calls(guest):
    calls = amount(guest, 10000, 4000)
    counts, = torture(guest, f"parameter max_ring_mb 8; wtcheck random 2 {calls}")
    assert counts["starts"] > 10 and counts["handles"] and counts["mappings"] > 100


# These two come last: the first judges all that went before, and the second ends the guest.


@pytest.mark.kernels("debug")
@pytest.mark.shape("icount", FOUR_COUNTED)
def test_no_memory_has_leaked(guest):
    """It judges the tests before it, and does work of its own in case there were none."""
    # Beside the forks, the space is so seldom free to scan that a brief mapping may never be seen.
    every, maps = torture(guest, f"""
        start {EVERY_STORM}
        wtcheck watch pid=$pid follow=1 teach=1 samples=200 exits=10
        kill -KILL -1
        start storm maps
        wtcheck watch pid=$pid teach=1 samples=1 unmaps=3
        kill -KILL -1
        nothing_left""")
    assert every["samples"] >= 200 and maps["unmaps"] >= 3
    # kmemleak reports what is five seconds old, and unchanged between two scans.
    job = run(guest, """
        rmmod wtsample
        sleep 5
        for _ in 1 2; do echo scan >/sys/kernel/debug/kmemleak; done
        insmod /wtsample.ko
        cat /sys/kernel/debug/kmemleak""", TIMEOUT)
    assert not job.stdout, job.stdout


def test_lockdown(guest):
    try:
        torture(guest, "wtcheck lockdown")
        guest.check_kernel()
    finally:
        guest.stop()
