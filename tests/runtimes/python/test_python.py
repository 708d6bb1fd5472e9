# SPDX-License-Identifier: GPL-2.0
"""CPython's frames, against its own view of them and against planted call chains."""

import gzip
import json
import re
import subprocess
from pathlib import Path

import conda
import pytest
from arch import ARCH
from folded import Profile
from guest import Shape
from scenario import QUICK, assert_all, captured, play

TOP = Path(__file__).resolve().parents[3]
HERE = "/src/tests/runtimes/python"
LONG = pytest.mark.long
# The first release of a version as well as the newest, since a layout could change in between.
MINORS = [f"3.{minor}" for minor in range(9, 15)]
FIRST_RELEASES = ["3.9.2", "3.10.0", "3.11.0", "3.12.0", "3.13.0", "3.14.0"]
COUNTED = Shape(cpus=1, icount=3, shares=conda.SHAPE.shares)
PYTHON_FRAME = re.compile(r".* \(.*\.py:\d+\)")
SETUP = "export PYTHONPATH=/opt/bin PYTHONDONTWRITEBYTECODE=1\n"


def prefix(version):
    return conda.prefix(f"python={version}", alone=True)


def command(build):
    """Debian's is stripped, and has the interpreter linked in, as conda-forge's have."""
    if build == "debian":
        return "/usr/bin/python3 -S"
    if build == "debian-library":
        return f"env PYTHONHOME=/usr embed /usr/lib/{ARCH.triplet}/libpython3.11.so.1 -S"
    if build == "3.9-library":
        return f"env PYTHONHOME={prefix('3.9')} embed {prefix('3.9')}/lib/libpython3.9.so -S"
    if build.endswith("-stripped"):
        folder = prefix(build.split("-")[0])
        stripped = folder / "bin/python-stripped"
        if not stripped.exists():
            subprocess.run(["strip", "-o", stripped, folder / "bin/python3"], check=True)
        return f"{stripped} -S"
    return f"{prefix(build)}/bin/python3 -S"


OTHER_BUILDS = ["debian-library", "3.9-library", *(f"{minor}-stripped" for minor in MINORS), "3.14"]


@pytest.fixture(scope="module", autouse=True)
def shared_folder():
    conda.ROOT.mkdir(parents=True, exist_ok=True)


def wtread(*arguments):
    return subprocess.run([TOP / "wtread", "-q", *arguments], check=True,
                          stdout=subprocess.PIPE).stdout


def replay(recording, *options):
    return Profile.parse(wtread("-i", recording, *options))


@pytest.mark.parametrize("version", ["debian", *(pytest.param(version, marks=LONG)
                                                 for version in MINORS + FIRST_RELEASES)])
def test_layout_agrees_with_the_headers(version, tmp_path):
    folder = Path("/usr") if version == "debian" else prefix(version)
    headers = next(folder.glob("include/python3*/Python.h")).parent
    subprocess.run(["cc", f"-I{TOP}/user", f"-I{headers}", f"-I{headers}/internal", "-o",
                    tmp_path / "layout", Path(__file__).with_name("layout.c"),
                    TOP / "user/runtimes/python/layouts.c"], check=True)
    subprocess.run([tmp_path / "layout"], check=True)


def python_frames(profile):
    """By thread. Each has one stack."""
    stacks = {}
    for name, own in profile.by_thread().items():
        lines = {";".join(filter(PYTHON_FRAME.fullmatch, stack.frames)) for stack in own}
        assert len(lines) == 1, own
        stacks[name] = lines.pop()
    return stacks


def check_at_rest(guest, python, recording):
    """Both with --once and from a profile's first tick on, the frames are Python's own."""
    run = play(guest, SETUP + f"""
        start {python} {HERE}/at_rest.py; asleep
        wtread --pid $pid -d 0.2 -o rest.wt
        wtread {QUICK} --pid $pid --once --format folded
    """)
    theirs = dict(line.split(";", 1) for line in guest.read("dump.txt").decode().splitlines())
    profile = captured(replay(guest.fetch("rest.wt", recording), "--lines"))
    ours = python_frames(profile)
    assert len(theirs) == 8 and {name: ours[name] for name in theirs} == theirs
    for name, frames in theirs.items():
        assert_all(run.profile.where(thread=name), *re.sub(r" \(.*?\)", "", frames).split(";"))
    for samples in (run.profile, profile):
        assert not samples.without(mark="complete") and not samples.where("[incomplete]")
    assert "Python" not in run.summary and not profile.where("[GIL]")
    assert_all(run.profile.where(thread="callback"), "start_thread", "callback", "native_call_back",
               "_PyEval_EvalFrameDefault", "called_back", "wait", "native_block", "pause", "*_[k]")


def check_outputs(recording):
    whole = ["_PyEval_EvalFrameDefault", "called_back", "native_call_back"]

    def shown(*options):
        data = wtread("-i", recording, "--thread", "callback", *options)
        data = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
        return [name for name in whole if name.encode() in data]

    for name in ("folded", "pprof", "firefox", "script", "report", "once", "waits"):
        is_for_people = name in ("report", "once", "waits")
        assert shown("--format", name) == whole[is_for_people:], name
        assert shown("--format", name, "--frames", "all") == whole, name
        assert shown("--format", name, "--frames", "script") == whole[1:], name
        assert shown("--format", name, "--frames", "native") == whole[::2], name
    stack = replay(recording, "--frames", "script", "--match", "^called_back$").heaviest
    start = stack.frames.index("body")
    assert stack.frames[start:start + 6] == \
        ("body", "callback", "native_call_back", "called_back", "wait", "native_block")
    assert replay(recording, "--exclude", "^wait$", "--match", "^body$").by_thread().keys() == \
        {"sleeper"}
    page = wtread("-i", recording, "--format", "flamegraph").decode()
    frames = json.loads(re.search(r"application/json>(.*?)</script>", page, re.DOTALL)[1])["frames"]
    assert [any(frame[0] == name and frame[5] for frame in frames) for name in whole] == \
        [True, False, False]
    assert b"for-profiles" not in subprocess.run(["zstd", "-dcf", recording], check=False,
                                                 stdout=subprocess.PIPE).stdout


@pytest.mark.shape("icount")
def test_at_rest_in_every_output(guest, tmp_path):
    check_at_rest(guest, command("debian"), tmp_path / "rest.wt")
    check_outputs(tmp_path / "rest.wt")


@LONG
@pytest.mark.shape(COUNTED)
@pytest.mark.parametrize("build", OTHER_BUILDS)
def test_at_rest(guest, build, tmp_path):
    check_at_rest(guest, command(build), tmp_path / "rest.wt")


def is_planted(stack):
    """Each function is named after its caller, and one that ends in b is called from C."""
    frames = [frame for frame in stack.frames if re.match(r"f_[abc]*$|native_call_back$", frame)]
    path = next((frame for frame in reversed(frames) if frame.startswith("f_")), "")
    expected = []
    for end in range(2, len(path) + 1):
        expected += ["native_call_back"] * (path[end - 1] == "b") + [path[:end]]
    return stack.has("*body", "chains", *expected) and \
        frames in (expected, expected + ["native_call_back"])


def check_chains(guest, python, seconds):
    run = play(guest, SETUP + f"""
        echo 90 >/sys/module/wtsample/parameters/cpu_percent
        start {python} {HERE}/busy.py chains
        wtread {QUICK} --pid $pid -F 500 -d {seconds} --thread chains --check-stacks --stats
    """)
    profile = captured(run.profile)
    whole = profile.where(mark="complete").without("[incomplete]")
    assert not Profile(stack for stack in whole if not is_planted(stack))
    # A thread that loses its CPU in the middle of linking a frame stays torn for many ticks.
    for state in "running", "sleeping":
        assert whole.count(state=state) >= 0.99 * profile.count(state=state), \
            profile.where("[incomplete]")
    assert len({stack.frames for stack in whole}) > 50 and whole.where("[GIL]")
    assert run.stats["stacks_differed"] == 0


@pytest.mark.kernels("6.12")
@pytest.mark.shape("icount3")
def test_busy(guest):
    check_chains(guest, command("debian"), 0.6)


@LONG
@pytest.mark.shape(COUNTED)
@pytest.mark.parametrize("build", OTHER_BUILDS)
def test_busy_builds(guest, build):
    check_chains(guest, command(build), 3)


@LONG
@pytest.mark.shape("smp2")
def test_busy_on_two_cpus(guest):
    check_chains(guest, command("debian"), 5)


@LONG
@pytest.mark.shape(COUNTED)
@pytest.mark.parametrize("build", ["debian", "3.9-stripped", "3.14-stripped"])
def test_a_freed_function_never_gets_its_successors_name(guest, build):
    run = play(guest, SETUP + f"""
        start {command(build)} {HERE}/busy.py churn
        wtread {QUICK} --pid $pid -d 3 --thread churn
    """)
    named = run.profile.where("made_*")
    assert named.total + run.profile.count("[incomplete]") > run.profile.total / 2
    assert named.total == sum(named.count(f"maker_{n}", f"made_{n}") for n in range(7))
    assert bool(run.profile.where("[incomplete]")) == ("Python frames are missing" in run.summary)


def check_gil(guest, python, recording, interval=0.005):
    """In a container, whose numbers for its threads are not ours."""
    play(guest, SETUP + f"""
        mkdir /sys/fs/cgroup/box
        start sh -c 'echo 0 >/sys/fs/cgroup/box/cgroup.procs
            exec /usr/bin/unshare --pid --fork --mount-proc \\
                {python} {HERE}/busy.py turns {interval}'
        wtread {QUICK} --cgroup /sys/fs/cgroup/box -d 1 -o turns.wt
        wtread -i turns.wt
    """)
    profile = captured(replay(guest.fetch("turns.wt", recording), "--blame"))
    waits = profile.where("[GIL]")
    assert waits.by_thread().keys() == {"count_up", "count_down"}
    assert 80 <= waits.total <= 105 and not any("[deadlock]" in s.blame for s in profile), profile
    assert waits.count("count_*", "[GIL]", "pthread_cond_*") >= 0.95 * waits.total, waits
    for waiter, holder in (("count_up", "count_down"), ("count_down", "count_up")):
        # In its other waits it is handing the GIL over, and no one may have it.
        asleep = waits.where("pthread_cond_timedwait", thread=waiter, state="sleeping")
        blamed = sum(stack.count for stack in asleep
                     if stack.blame[:1] == (f"[held by {holder}]",) and holder in stack.blame)
        assert blamed >= 0.9 * asleep.total > 0, asleep
    report = wtread("-i", recording, "--format", "report", "--thread", "count_*").decode()
    share = float(re.search(r"Waiting for the GIL: .* s, ([\d.]+)% ", report)[1])
    assert abs(share - 100 * waits.total / profile.count(thread="count_*")) < 2, report


@pytest.mark.kernels("6.12")
@pytest.mark.shape("icount3")
def test_gil(guest, tmp_path):
    check_gil(guest, command("debian"), tmp_path / "turns.wt")


@LONG
@pytest.mark.shape(COUNTED)
@pytest.mark.parametrize("build,interval", [*((f"{minor}-stripped", 0.005) for minor in MINORS),
                                            ("debian-library", 0.1)])
def test_gil_builds(guest, build, interval, tmp_path):
    check_gil(guest, command(build), tmp_path / "turns.wt", interval)


@LONG
@pytest.mark.shape(COUNTED)
def test_once_finds_a_deadlock_through_the_gil_and_a_running_function(guest):
    text = guest.run(SETUP + f"""
        {command("debian")} {HERE}/busy.py deadlock 0.3 >deadlocked & one=$!
        {command("debian")} {HERE}/busy.py turns >counting & two=$!
        until [ -s deadlocked ] && [ -s counting ]; do sleep 0.1; done; sleep 3
        wtread {QUICK} --pid $one,$two --once
    """).stdout
    assert re.search(r"(?i)deadlock", text) and "[incomplete]" not in text, text
    assert all(name in text for name in ("[GIL]", "take_mutex_second", "native_lock", "count_down"))


@LONG
@pytest.mark.shape(COUNTED)
@pytest.mark.parametrize("build", ["debian", "debian-library", "3.13-stripped"])
def test_a_command_and_its_forks(guest, build):
    guest.write("forks.py", "import os, time\n"
                            "def child(): time.sleep(2)\n"
                            "def parent(): os.wait()\n"
                            "time.sleep(0.5)\n"
                            "parent() if os.fork() else child()\n")
    profile = play(guest, f"wtread {QUICK} -- {command(build)} forks.py").profile
    assert profile.count("<module>", "child") >= 170 and profile.count("<module>", "parent") >= 195


@LONG
@pytest.mark.shape(COUNTED)
def test_more_frames_than_are_copied_are_marked(guest):
    guest.write("deep.py", "import sys, time\n"
                           "sys.setrecursionlimit(9000)\n"
                           "def down(n):\n"
                           "    down(n - 1) if n else print(flush=True) or time.sleep(1e6)\n"
                           "down(5000)\n")
    run = play(guest, f"start {command('debian')} deep.py; asleep; wtread {QUICK} -p $pid -d 0.1")
    assert_all(run.profile, "_PyEval_EvalFrameDefault", "[incomplete]", *["down"] * 1000)
    assert "only the innermost 1,000" in run.summary


@LONG
def test_swapped_out_frames_are_marked_and_stay_out(guest):
    run = play(guest, SETUP + f"""
        swapon /dev/vdb
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/cold
        start sh -c 'echo 0 >/sys/fs/cgroup/cold/cgroup.procs
            exec {command("debian")} {HERE}/at_rest.py'
        asleep
        until [ "$(awk '/^RssAnon/ {{ print $2 }}' /proc/$pid/status)" -lt 100 ]; do
            echo 1G >/sys/fs/cgroup/cold/memory.reclaim || true
        done
        fact before "$(cut -d ' ' -f 10,12 /proc/$pid/stat)"
        wtread {QUICK} --pid $pid -d 0.5
        fact after "$(cut -d ' ' -f 10,12 /proc/$pid/stat)"
    """)
    assert not captured(run.profile).where(mark="complete").without("[incomplete]")
    assert run.facts["before"] == run.facts["after"] and "not in memory" in run.summary


def check_refused(guest, start, why):
    run = play(guest, f"start {start}; asleep; wtread -q {QUICK} -p $pid -d 0.1 --frames script")
    assert_all(captured(run.profile), "__libc_start_main", "_PyEval_EvalFrameDefault",
               "[incomplete]", "*_[k]", mark="complete")
    assert re.fullmatch(f"wtread: warning: no Python frames in 1 process: .*{why}.*\n", run.summary)


@pytest.mark.shape("icount")
def test_an_unknown_version_gives_the_native_stack_and_says_why(guest):
    check_refused(guest, "python-future", r"version 3\.99")


@LONG
@pytest.mark.shape(COUNTED)
@pytest.mark.parametrize("package,why", [("python=3.14=*_cp314t", "free-threaded"),
                                         ("python=3.8", r"older than 3\.9")])
def test_other_builds_give_the_native_stack_and_say_why(guest, package, why):
    folder = conda.prefix(package, alone=True)
    check_refused(guest, f"{folder}/bin/python3 -S -c "
                         "'import time; print(flush=True); time.sleep(1e6)'", why)
