# SPDX-License-Identifier: GPL-2.0
"""Always on: --every and --keep, and a reader that does not grow."""

import pytest
from folded import Profile
from invoke import counters, reader_only, succeed
from scenario import MAIN, QUICK, assert_all

pytestmark = pytest.mark.shape("icount")


def files_in(guest, directory):
    names = succeed(guest, f"ls {directory}").stdout.split()
    return {name: guest.read(f"{directory}/{name}") for name in names}


@reader_only
def test_each_tick_is_in_exactly_one_file(guest):
    job = succeed(guest, f"""
        mkdir folded recorded replayed
        start crowd 0 2 2
        wtread {QUICK} -p $pid -d 4.5 --every 1s -o folded/%F-%T.folded -o recorded/%F-%T.wt --stats
        cd recorded
        for name in *; do wtread {QUICK} -q -i "$name" -o "../replayed/${{name%.wt}}.folded"; done
    """)
    files = files_in(guest, "folded")
    profiles = [Profile.parse(text) for text in files.values()]
    for thread, count in ("crowd", 1), ("sleeper", 2), ("napper", 2):
        ticks = [profile.count(thread=thread) for profile in profiles]
        assert sum(ticks) == 450 * count and ticks[1:-1] == [100 * count] * (len(ticks) - 2), ticks
    for profile in profiles:
        assert_all(profile.where(thread="crowd"), *MAIN, "pause", mark="complete")
    assert files_in(guest, "replayed") == files
    assert counters(job.stderr)["files"] == 2 * len(files) >= 10


@reader_only
def test_files_appear_whole_and_only_the_newest_stay(guest):
    job = succeed(guest, f"""
        mkdir out
        echo mine | tee out/notes.folded out/wall-notes.folded >/dev/null
        start parked; asleep
        attach {QUICK} -p $pid --every 1s --keep 2 -o out/wall-%s.folded
        sleep 2.5
        for _ in $(seq 40); do
            sleep 0.11
            cat out/wall-[0-9]*.folded 2>/dev/null | tail -n 1 | sed 's/.* //'
        done
        date +%s
        detach
    """)
    *counts, now = job.stdout.split()
    assert set(counts) == {"100"}
    files = files_in(guest, "out")
    assert files.pop("notes.folded") == files.pop("wall-notes.folded") == b"mine\n"
    assert len(files) == 2 and min(files) >= f"wall-{int(now) - 3}.folded", files


@reader_only
def test_a_lower_keep_frees_a_full_disk(guest):
    job = succeed(guest, f"""
        mkdir full
        mount -t tmpfs -o nr_inodes=5 tmpfs full
        for second in 1 2 3 4; do echo old >full/100000000$second.folded; done
        wtread {QUICK} -p $$ -d 0.1 --every 1s --keep 2 -o full/%s.folded
        ls full
    """)
    older, newer = job.stdout.split()
    assert older == "1000000004.folded" and Profile.parse(guest.read(f"full/{newer}")).total == 10


@reader_only
def test_the_files_written_last_stay_when_the_clock_is_set_back(guest):
    job = succeed(guest, f"""
        trap "date -s @$(date +%s) >/dev/null" EXIT
        start parked; asleep
        for hour in 12 11; do
            date -s "2030-01-01 $hour:00" >/dev/null
            wtread {QUICK} -p $pid -d 3.5 --every 1s --keep 3 -o out/%H.%M%S.folded
            echo $(ls out | cut -c 1-2)
        done
        attach {QUICK} -p $pid -d 5.5 --every 1s --keep 3 -o out/%H.%M%S.folded
        sleep 1.5; date -s "2030-01-01 10:00" >/dev/null
        wait $reader
        echo $(ls out | cut -c 1-2)
    """)
    assert job.stdout.splitlines() == ["12 12 12", "11 11 11", "10 10 10"]


@reader_only
def test_dates_follow_a_clock_that_is_set(guest):
    succeed(guest, f"""
        trap "date -s @$(date +%s) >/dev/null" EXIT
        date -s 2030-01-01 >/dev/null
        start parked; asleep
        attach {QUICK} -p $pid --every 1s -o out/%Y.txt -o out/%Y.wt
        sleep 0.5; date -s 2031-01-01 >/dev/null; sleep 1.2
        detach
    """)
    for year in 2030, 2031:
        assert f"{year}-01-01" in guest.read(f"out/{year}.txt").decode()
        assert f"{year}-01-01" in succeed(guest, f"wtread -i out/{year}.wt --format report").stdout


def churn(guest, rounds, processes, options):
    """After each round: descriptors (the helper's too), peak KiB, and the kernel's slabs in KiB."""
    job = succeed(guest, f"""
        mkdir out /sys/fs/cgroup/churn
        attach {QUICK} --cgroup churn --every 1s --keep 2 {options} --stats
        tables="/proc/$reader/fd /proc/$(pgrep -P $reader wt-files)/fd"
        for _ in $(seq {rounds}); do
            # Not BusyBox's, which has no unwind information.
            /bin/sh -c 'echo $$ >/sys/fs/cgroup/churn/cgroup.procs; exec churn {processes}'
            sleep 2
            echo $(ls $tables | wc -l) $(awk '/VmHWM|SUnreclaim/ {{ print $2 }}' \\
                /proc/$reader/status /proc/meminfo)
        done
        ls -l $tables | grep copy- && exit 1
        detach
    """, timeout=3000)
    totals = counters(job.stderr)
    assert totals["threads"] >= 2 * rounds * processes
    assert totals["lost"] + totals["incomplete"] < totals["samples"] / 100, job.stderr
    return totals, *zip(*(map(int, line.split()) for line in job.stdout.splitlines()))


@pytest.mark.slow
def test_nothing_stays_open_for_processes_that_are_gone(guest):
    """Ticks inside an exec or mmap are rightly marked, so the share needs thousands of samples."""
    _, descriptors, _, _ = churn(guest, 3, 20, "-F 1000 -o out/%s.folded")
    assert len(set(descriptors)) == 1, descriptors


@pytest.mark.long
def test_memory_and_descriptors_stay_flat_under_churn(guest):
    """The reader's caches fill and are emptied within the first half."""
    totals, descriptors, peak, slabs = churn(guest, 24, 250, "-o out/%s.pb.gz -o out/%s.wt")
    print(f"\n{totals['threads']} threads, {totals['files']} files; after each round:"
          f"\ndescriptors {descriptors}\npeak KiB {peak}\nkernel slab KiB {slabs}")
    assert len(set(descriptors)) == 1
    assert peak[7] < 1.05 * peak[3]
    assert peak[-1] < 1.05 * peak[11]
    assert slabs[-1] < slabs[3] + 512
    assert len(files_in(guest, "out")) == 2 * 2
