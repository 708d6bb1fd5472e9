"""Reports fold idle threads and join pools; --active leaves idle threads out."""

import pytest

from incident import save, ticks_by, wtread
from scene import Scene, kernel


def serve(thread, ticks=1000):
    for _ in range(ticks // 10):
        thread.spend(4, "running", ["work", "handle", "parse"])
        thread.spend(6, "sleeping", ["work", "handle", "query"], syscall="read")


def rest(thread, ticks=1000):
    thread.spend(ticks, "sleeping", ["work", "await_job"], syscall="futex")


def report(scene, tmp_path, *options):
    return wtread("-i", save(scene, tmp_path / "a.wt"), "--format=report", *options)[0]


@pytest.mark.parametrize("name", ["worker", "worker-{}"])
def test_the_work_leads_and_a_hang_stands_out(name, tmp_path):
    scene = Scene("server")
    for i in range(300):
        rest(scene.thread(name.format(i)))
    scene.thread(name.format(300)).spend(1000, "sleeping", ["work", "lock"], syscall="futex")
    scene.thread("flusher").spend(1000, "uninterruptible", ["sync", *kernel("nfs_wait")])
    for i in range(3):
        serve(scene.thread(name.format(400 + i)))
    working, idle = report(scene, tmp_path).split("\nNever woke\n")
    pool = name.format("*")
    assert "Never woke (302 threads)  3020.00 s" in working
    assert f"{pool} (3 threads)\n 100.0%     30.00 s  work" in working
    assert "  40.0%     12.00 s  └─ parse" in working
    assert idle.splitlines() == [
        "  flusher-100/401, uninterruptible", "      sync > nfs_wait [k]",
        f"  {name.format(300)}-100/400, sleeping in futex", "      work > lock",
        f"  {pool} (300 threads), sleeping in futex", "      work > await_job"]


def test_a_pool_of_200_fits_in_80_lines(tmp_path):
    scene = Scene("server")
    for i in range(200):
        serve(scene.thread(f"pool-1-thread-{i}"), 50)
    text = report(scene, tmp_path)
    assert text.count("pool-1-thread-* (200 threads)") == 2 and text.count("\n") < 80
    assert "pool-1-thread-7-100/107" in report(scene, tmp_path, "--per-thread")
    assert len(ticks_by(0, wtread("-i", tmp_path / "a.wt", "--thread=pool-1-thread-*")[0])) == 200


def test_the_work_shows_among_threads_that_wake_for_nothing(tmp_path):
    scene = Scene("server")
    for _ in range(300):
        thread = scene.thread("worker")
        rest(thread, 500)
        rest(thread, 500)
    serve(scene.thread("worker"))
    text = report(scene, tmp_path)
    assert "Never woke" not in text and "4.00 s     └─ parse" in text


def test_threads_that_only_start_and_exit_are_folded(tmp_path):
    scene = Scene("server")
    serve(scene.thread("server"))
    for i in range(20):
        thread = scene.thread("server", start=5)
        thread.spend(2, "runnable", ["clone"])
        thread.rename(f"worker-{i}")
        rest(thread, 990)
        thread.spend(1, "running", ["exit"])
    text = report(scene, tmp_path)
    assert "Never woke (20 threads)" in text
    assert text.endswith("\nNever woke\n  worker-* (20 threads), sleeping in futex\n"
                         "      work > await_job\n")


def test_blame_keeps_the_tree_of_a_waiter_that_never_woke(tmp_path):
    scene = Scene("server")
    serve(scene.thread("holder"))
    for _ in range(5):
        scene.thread("waiter").spend(1000, "sleeping", ["lock"], holder=100)
    assert "Never woke" in report(scene, tmp_path)
    text = report(scene, tmp_path, "--blame")
    assert "Never woke" not in text and "50.00 s  [held by holder]" in text


@pytest.fixture
def mixed(tmp_path):
    scene = Scene("server")
    rest(scene.thread("idle"))
    serve(scene.thread("busy"))
    scene.thread("starved").spend(1000, "runnable", ["work"])
    rest(scene.thread("newborn", start=800), 200)
    thread = scene.thread("woken")  # between two ticks, after seven seconds
    thread.spend(700, "sleeping", ["lock"], holder=101)
    rest(thread, 300)
    return save(scene, tmp_path / "a.wt")


@pytest.mark.parametrize("options, expected", [
    ("", {"busy": 1000, "starved": 1000, "newborn": 200, "woken": 1000}),
    ("--blame --active", {"busy": 1000, "starved": 1000, "newborn": 200, "woken": 1000}),
    ("--to 6s", {"busy": 600, "starved": 600}),
    ("--state sleeping --from 6s", {"busy": 240, "newborn": 200, "woken": 400}),
    ("--slower-than 5s", {"starved": 1000, "woken": 700}),
])
def test_active_keeps_all_the_time_of_threads_that_ran(mixed, options, expected):
    assert ticks_by(0, wtread("-i", mixed, "--active", *options.split())[0]) == expected


def test_active_in_other_formats_and_intervals(mixed, tmp_path):
    for name in "waits", "script", "report":
        others = "--thread", "busy,starved,newborn,woken"
        texts = [wtread("-i", mixed, "--blame", "--format", name, *options)[0].splitlines()
                 for options in (["--active"], others)]
        assert sorted(line for line in texts[0] if "--active" not in line) == \
               sorted(line for line in texts[1] if "--thread" not in line)
    wtread("-i", mixed, "--active", "--every=5s", "-o", tmp_path / "%S.folded")
    assert [ticks_by(0, path.read_text())["woken"]
            for path in sorted(tmp_path.glob("*.folded"))] == [0, 500]
    assert "no such thread woke" in wtread("-i", mixed, "--active", "--thread=idle")[1]
    assert ticks_by(0, wtread("-i", mixed)[0])["idle"] == 1000
