# SPDX-License-Identifier: GPL-2.0
"""Every kind of target: a command, pids, descendants, a cgroup, everything, the kernel."""

import re

import pytest
from folded import Profile
from invoke import assert_refused, attempt, reader_only, succeed
from pytest import approx
from scenario import MAIN, QUICK, assert_all, play

pytestmark = pytest.mark.shape("icount")

WTREAD = f"wtread {QUICK}"


def ticks_by_thread(profile):
    return {name: part.total for name, part in profile.by_thread().items()}


def test_command_from_its_first_instruction(guest):
    profile = play(guest, f"echo 90 >/sys/module/wtsample/parameters/cpu_percent;"
                          f"{WTREAD} -F 10000 -- compile").profile
    assert list(profile.by_thread()) == ["compile"]
    assert profile.where("_start", "_dl_start", mark="complete"), profile
    assert profile.count(*MAIN, "translate") == approx(250, abs=10), profile
    assert profile.count(*MAIN, "store") == approx(250, abs=10), profile


def test_command_with_all_its_descendants(guest):
    """The orphan is a descendant too, though its parent is gone before any tick sees it."""
    profile = play(guest, f"""
        {WTREAD} -- sh -c '(parked >/dev/null &); sh -c "naps >/dev/null & sleep 1"; true'
        pidof parked naps >/dev/null
    """).profile
    ticks = ticks_by_thread(profile)
    for name in "parked", "naps", "sleep":
        assert ticks[name] == approx(100, abs=3), ticks


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 2", 2), ("exit 127", 127), ("kill -SEGV $$", 139), ("kill -PIPE $$", 141),
])
@reader_only
def test_status_is_the_commands(guest, script, status):
    job = attempt(guest, f"{WTREAD} -- sh -c 'sleep 0.1; {script}'")
    assert job.returncode == status, job
    assert Profile.parse(job.stdout).count(thread="sleep") == approx(10, abs=1)


@pytest.mark.parametrize("arguments, status, word", [
    ("-- no-such-program", 127, "no-such-program"),
    ("-- ./out.folded", 126, "Permission denied"),
    ("--user no-such-user -- touch ran", 125, "no-such-user"),
    ("--buffer-size 4G -- touch ran", 125, "max_ring_mb"),
])
def test_command_that_cannot_start(guest, arguments, status, word):
    job = attempt(guest, f"echo precious >out.folded; wtread -o out.folded {arguments}")
    assert_refused(job, status, word)
    assert succeed(guest, "ls; cat out.folded").stdout == "out.folded\nprecious\n"


@reader_only
def test_running_out_of_memory_is_not_the_commands_status(guest):
    job = attempt(guest, f"""
        echo precious >out
        {WTREAD} -o out -- sh -c 'prlimit --pid $PPID --data=1; crowd 0 1000 0 >/dev/null & sleep 2'
    """)
    assert_refused(job, 125, "out of memory")
    assert guest.read("out") == b"precious\n"


@reader_only
def test_standard_output_carries_only_the_profile(guest):
    script = "sh -c 'cat; sleep 0.1'"
    run = play(guest, f"echo hello | {WTREAD} -q -- {script}")
    assert run.summary == "hello\n"
    job = succeed(guest, f"echo hello | {WTREAD} -q -o out -- {script}")
    assert (job.stdout, job.stderr) == ("hello\n", "")


@reader_only
def test_command_inherits_nothing_of_ours(guest):
    report = "sh -c 'ls /proc/self/fd; grep ^Sig[BI] /proc/self/status; ulimit -n'"
    direct = succeed(guest, report).stdout
    assert succeed(guest, f"{WTREAD} -o out -o out.wt -- {report}").stdout == direct


def test_user(guest):
    job = succeed(guest, f"""
        SUDO_UID=1 SUDO_GID=2 {WTREAD} --user nobody -o out -- \\
            sh -c 'sleep 0.1; id -u; id -G; echo $USER $HOME; grep CapEff /proc/self/status'
        stat -c '%u %g %a' out
    """)
    assert job.stdout.splitlines() == ["65534", "65534", "nobody /nonexistent",
                                       "CapEff:\t0000000000000000", "1 2 600"]
    assert Profile.parse(guest.read("out")).count(thread="sleep") == approx(10, abs=1)


def test_duration_ends_the_profile_and_not_the_command(guest):
    """The command itself sees that the profile is whole and the module free."""
    job = attempt(guest, f"""
        {WTREAD} -d 0.3 -o out -- sh -c 'until [ -e out ]; do sleep 0.1; done
                                         sleep 1; cat out; rmmod wtsample && exit 7'
    """)
    assert job.returncode == 7, job
    assert Profile.parse(job.stdout).count(thread="sh") == approx(30, abs=2)


def test_sigterm_is_passed_on(guest):
    job = attempt(guest, f"attach {QUICK} -- sleep 100; sleep 0.5; kill $reader; wait $reader")
    assert job.returncode == 128 + 15, job
    assert Profile.parse(job.stdout).total == approx(50, abs=3)


@reader_only
def test_ctrl_c_on_a_terminal_ends_the_profile_and_reaches_the_command(guest):
    guest.write("counter", b"trap 'echo INT >>got' INT; touch up; sleep 100; sleep 1; exit 3\n")
    job = attempt(guest, f"""
        (until [ -e up ]; do sleep 0.1; done; sleep 0.53; printf '\\3'; sleep 5) |
            /usr/bin/script -qec "exec {WTREAD} -o out -- sh counter" /dev/null
    """)
    assert job.returncode == 3 and "0% lost" in job.stdout, job
    assert guest.read("got") == b"INT\n"
    assert Profile.parse(guest.read("out")).count(thread="sleep") >= 50


@reader_only
def test_ctrl_c_reaches_a_command_with_a_process_group_of_its_own(guest):
    job = attempt(guest, f"""
        (until [ -e up ]; do sleep 0.1; done; sleep 0.5; printf '\\3'; sleep 5) |
            /usr/bin/script -qec "exec {WTREAD} -o out -- \\
                /usr/bin/timeout 100 sh -c 'touch up; exec sleep 200'" /dev/null
    """)
    assert job.returncode == 128 + 2, job


def test_several_pids_until_the_last_exits(guest):
    run = play(guest, f"""
        start parked; first=$pid
        start parked; second=$pid
        start parked
        attach {QUICK} --per-thread --pid "$first, $second" -p $first
        sleep 1; kill $first; sleep 1; kill $second
        wait $reader
        fact first $first; fact second $second
    """)
    first, second = (f"parked-{pid}/{pid}" for pid in (run.facts["first"], run.facts["second"]))
    ticks = ticks_by_thread(run.profile)
    assert set(ticks) == {first, second}
    assert ticks[second] - ticks[first] == approx(100, abs=2)


def test_a_thread_selects_its_process(guest):
    run = play(guest, f"""
        start crowd 0 3 0
        {WTREAD} -d 0.1 --pid "$(ls /proc/$pid/task | grep -vx $pid | head -1)"
    """)
    assert ticks_by_thread(run.profile) == {"crowd": 10, "sleeper": 30}


@pytest.mark.parametrize("option, expected", [("", {"sh"}), ("--follow", {"sh", "parked", "naps"})])
def test_follow_takes_descendants_present_and_future(guest, option, expected):
    run = play(guest, f"""
        start crowd 0 0 0
        mkfifo go
        start sh -c 'sh -c "parked; true" & read _ <go; naps; true'
        attach {QUICK} {option} --pid $pid -d 1
        sleep 0.5; echo >go
        wait $reader
    """)
    ticks = ticks_by_thread(run.profile)
    assert set(ticks) == expected
    if option:
        assert ticks["parked"] == 100 and ticks["naps"] == approx(50, abs=3)


IN_CGROUP = """
    cd /sys/fs/cgroup
    enter() { sh -c 'echo $$ >$0/cgroup.procs; exec "$@"' "$@" >/dev/null & }
"""


def test_cgroup_subtree_as_processes_come_and_go(guest):
    run = play(guest, IN_CGROUP + f"""
        mkdir -p web/worker other
        enter web/worker parked
        enter web crowd 0 0 0; leaver=$!
        enter other naps; joiner=$!
        sleep 0.1
        cd /tmp
        attach {QUICK} --cgroup /web -d 2
        sleep 0.5; echo $leaver >/sys/fs/cgroup/other/cgroup.procs
        sleep 0.5; echo $joiner >/sys/fs/cgroup/web/cgroup.procs
        wait $reader
    """)
    assert ticks_by_thread(run.profile) == {
        "parked": 200, "crowd": approx(50, abs=15), "naps": approx(100, abs=15)}


@pytest.mark.parametrize("removed, slack", [("a/web", 5), ("a/web a", 30)])
def test_cgroup_that_is_made_anew(guest, removed, slack):
    run = play(guest, IN_CGROUP + f"""
        mkdir -p a/web
        enter a/web parked; old=$!
        sleep 0.1
        attach {QUICK} --cgroup /sys/fs/cgroup/a/web
        sleep 0.5
        kill $old; wait $old || true
        rmdir {removed}
        sleep 0.6
        mkdir -p a/web
        enter a/web naps
        sleep 1
        detach
    """)
    assert run.profile.count(*MAIN, thread="parked") == approx(50, abs=3)
    assert run.profile.count(*MAIN, thread="naps") == approx(100, abs=slack)


def test_empty_cgroup_says_so(guest):
    job = succeed(guest, "mkdir /sys/fs/cgroup/idle; wtread -q --cgroup idle -d 0.1")
    assert job.stdout == "" and "no process was in that cgroup" in job.stderr


@reader_only
def test_empty_recording_says_so(guest):
    succeed(guest, "mkdir /sys/fs/cgroup/idle; wtread --cgroup idle -d 0.1 -o idle.wt")
    job = succeed(guest, "wtread -q -i idle.wt")
    assert job.stdout == "" and "the profile is empty" in job.stderr


@pytest.mark.parametrize("options, present, absent", [
    ("--all", {"parked", "control", "wtread"}, {"kthreadd"}),
    ("--all --kernel-threads", {"parked", "control", "kthreadd"}, set()),
    ("--kernel-threads", {"kthreadd"}, {"parked", "control"}),
    ("--kernel-threads --pid $pid", {"parked", "kthreadd"}, {"control"}),
])
def test_all_and_kernel_threads(guest, options, present, absent):
    profile = play(guest, f"start parked; asleep; {WTREAD} {options} --per-thread -d 0.5").profile
    # Leaders only: a new thread has its creator's name until it takes its own.
    ticks = {leader[1]: total for name, total in ticks_by_thread(profile).items()
             if (leader := re.fullmatch(r"(.*)-(\d+)/\2", name))}
    assert {name: ticks.get(name) for name in present} == dict.fromkeys(present, 50), ticks
    assert not absent & set(ticks)
    if "kthreadd" in present:
        assert_all(profile.where(thread="kthreadd-*"), "kthreadd_[k]", "schedule_[k]",
                   state="sleeping", mark="complete")


def test_once(guest):
    text = succeed(guest, f"start crowd 0 5 0; asleep; {WTREAD} --pid $pid --once").stdout
    assert "5 threads" in text and "sleeper" in text and "pause" in text
    profile = play(guest, f"{WTREAD} --pid $(pidof crowd) --once --format folded").profile
    assert ticks_by_thread(profile) == {"crowd": 1, "sleeper": 5}


@reader_only
def test_no_kernel_hides_frames_that_a_recording_keeps(guest):
    profile = play(guest, f"""
        start parked; asleep
        {WTREAD} --pid $pid -d 0.1 --no-kernel -o run.wt -o - >beside
        {WTREAD} --pid $pid -d 0.1 --no-kernel | cmp - beside
        {WTREAD} -i run.wt --no-kernel | cmp - beside
        {WTREAD} -i run.wt
    """).profile
    assert_all(Profile.parse(guest.read("beside")), *MAIN, "inner", "pause")
    assert b"_[k]" not in guest.read("beside")
    assert_all(profile, *MAIN, "inner", "schedule_[k]")
