# SPDX-License-Identifier: GPL-2.0
"""--blame follows a wait to its other side, in any process, and never to a bystander."""

import json
import re
from collections import Counter

import pytest
from folded import Profile
from invoke import succeed
from pytest import approx
from scenario import QUICK, call, play

pytestmark = pytest.mark.shape("icount")

LINK = re.compile(r"\[(held by|waiting for|woken by) .*\]|\[deadlock\]")
HELD, WAITING, WOKEN = ((f"[{words} culprit]",) for words in ("held by", "waiting for", "woken by"))
SEVERAL = ("[waiting for several processes]",)
SCENES = "start {}; read -r scenes <&3; sleep 0.5"


def chains(profile):
    """The ticks of each chain of links, for a thread's blocked stacks."""
    found = Counter()
    for stack in profile:
        if stack.state in ("sleeping", "uninterruptible"):
            found[tuple(filter(LINK.fullmatch, stack.blame))] += stack.count
    return found


def assert_chain(profile, scene, expected, share=0.9, into="slow_step", at_first=()):
    """At other ticks there is no chain, or just its start: never another."""
    own = profile.where(thread=scene)
    found = chains(own)
    assert found[expected] >= share * found.total() > 0, f"{scene}: {found}"
    others = [stack.line for stack in own for chain in chains([stack])
              if chain not in (expected[:len(chain)], at_first)]
    assert not others, "\n".join(others)
    if into and expected and "culprit" in expected[-1]:
        reached = sum(stack.count for stack in own if any(into in frame for frame in stack.blame))
        assert reached >= 0.95 * share * found.total(), f"{scene}: {own}"


@pytest.mark.older_too
def test_owners(guest):
    profile = play(guest, SCENES.format("owners") + f"""
        wtread {QUICK} -p $scenes -d 0.1 -o plain.wt
        wtread {QUICK} -i plain.wt --blame -o plain.folded
        wtread {QUICK} -p $scenes -d 1 -o run.causes
        wtread {QUICK} --blame -p $scenes -d 1""").profile
    assert "held by culprit (outside the target)" in guest.read("run.causes").decode()
    assert_chain(Profile.parse(guest.read("plain.folded")), "rwlock_writer", HELD)
    for scene in ("flocked", "flock_heir", "posix", "ofd", "shared", "inherit", "ceiling",
                  "rwlock_reader", "rwlock_writer"):
        assert_chain(profile, scene, HELD)
    for scene in ("inode_lock", "kernel_mutex"):
        assert_chain(profile, scene, HELD, into="handle_userfault")
    assert_chain(profile, "flock_readers", ("[held by several processes]",))
    assert_chain(profile, "copied", ())
    assert_chain(profile, "read_held", ())
    assert "bystander" not in profile.by_thread()


@pytest.mark.shape("icount3-smp2")
def test_the_owner_of_mmap_lock(guest):
    profile = play(guest, SCENES.format("owners busy") + f"""
        wtread {QUICK} --blame -p $scenes -d 3""").profile
    waiting = profile.where(thread="mmap_lock", state="uninterruptible")
    assert waiting.total >= 20
    assert_chain(waiting, "mmap_lock", HELD, share=0.5, into=None)


@pytest.mark.older_too
def test_other_ends(guest):
    job = succeed(guest, SCENES.format("other_ends") + f"""
        wtread {QUICK} --blame -p $scenes -d 3 -o run.wt -o live.folded
        wtread -i run.wt {QUICK} --blame | cmp - live.folded >&2
        wtread {QUICK} --once -p $scenes >&2
        cat live.folded""")
    profile = Profile.parse(job.stdout)
    for scene in ("empty_pipe", "full_pipe", "polled", "shell", "unix_pair", "tcp", "tcp6",
                  "tcp_queued", "unix_queued", "one_child", "any_child", "vforked", "joined"):
        assert_chain(profile, scene, WAITING)
    assert_chain(profile, "two_writers", SEVERAL)
    assert_chain(profile, "children", SEVERAL)
    assert_chain(profile, "unclosed", ("[waiting for itself]",))
    assert_chain(profile, "two_threads", ("[waiting for several threads of pair]",))
    assert_chain(profile, "one_writes", WAITING, 0.8,
                 at_first=("[waiting for several threads of trio]",))
    assert_chain(profile.where("read"), "requests", WAITING, 0.8,
                 at_first=("[waiting for several threads of bystander]",))
    assert_chain(profile, "mixed", ("[held by locker]", "[waiting for writer]", *WAITING))
    assert_chain(profile, "deadlock", ("[waiting for partner]", "[held by deadlock]", "[deadlock]"))
    # Threads outside the target have no lines of their own. "joined" has one of each inside it.
    assert {name: lines.total for name, lines in profile.by_thread().items()
            if lines.total != 300} == {}
    assert job.stderr.count("Deadlock") == 1
    assert re.search(r"Deadlock: 2 threads.*\n.*\n.*partner", job.stderr), job.stderr


@pytest.mark.older_too
def test_wakers(guest):
    job = succeed(guest, SCENES.format("other_ends wakers") + f"""
        wtread {QUICK} --wakers -p $scenes -d 3 -o - -o run.waits -o run.wt
        wtread {QUICK} -i run.wt --object '*eventfd*' -o chosen.folded
        cat run.waits >&2""")
    assert Profile.parse(guest.read("chosen.folded")).by_thread().keys() == {"event"}
    profile = Profile.parse(job.stdout)
    for scene in ("queue", "condition", "event", "loopback"):
        # The culprit's own sleep is ended by a timer.
        assert_chain(profile, scene, (*WOKEN, "[woken by timer]"), 0.85)
    assert_chain(profile, "timer", ("[woken by timer]",))
    assert re.search(r"on anon_inode:\[eventpoll\] \+ anon_inode:\[eventfd\] \+ pipe:", job.stderr)
    assert re.search(rf"in {call('poll')} on tcp 127\.0\.0\.1:\d+->127\.0\.0\.1:\d+ \+ pipe:",
                     job.stderr)


def test_a_disk_is_named_as_the_waker(guest):
    profile = play(guest, f"""
        wtread {QUICK} --wakers -- \\
            /usr/bin/dd if=/dev/zero of=/mnt/disk/out bs=64k count=64 oflag=direct status=none
    """).profile.where(state="iowait")
    assert sum(stack.count for stack in profile if stack.blame == ("[woken by disk]",)) \
        >= 0.7 * profile.total > 0, profile


def test_an_outside_process_is_sampled_only_while_it_is_waited_for(guest):
    def stats(then):
        return json.loads(succeed(guest, f"""
            rm -f fifo; mkfifo fifo
            sleep 1000 >fifo &
            sh -c 'trap "exec sleep 1000 <&-" USR1; read -r _' <fifo & pid=$!
            attach {QUICK} --blame -p $pid -d 12 -F 20 -o run.wt --stats 2>err
            sleep 1; {then}; wait $reader
            tail -n 1 err""").stdout)

    waiting, done = stats("true"), stats("cue")
    assert (waiting["module_threads"], done["module_threads"]) == (2, 1)
    assert {(run["threads"], run["samples"]) for run in (waiting, done)} == {(1, 240)}


@pytest.mark.shape("icount3")
def test_throttled_and_frozen(guest):
    run = play(guest, f"""
        cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control
        mkdir limited limited/inner cold; echo 25000 100000 >limited/cpu.max; cd /tmp
        start naps; cold=$pid
        start naps; stopped=$pid; kill -STOP $pid
        start crowd 1 0 0
        echo $pid >/sys/fs/cgroup/limited/inner/cgroup.procs
        echo $cold >/sys/fs/cgroup/cold/cgroup.procs; echo 1 >/sys/fs/cgroup/cold/cgroup.freeze
        sleep 0.2
        wtread {QUICK} -p $pid,$cold,$stopped -d 16 -o - -o run.txt; cat run.txt >&2
        echo 0 >/sys/fs/cgroup/cold/cgroup.freeze""")
    # Over 1,600 ticks its standard deviation is half a point. wtread itself takes about one.
    assert run.profile.where(thread="spinner").percent(state="throttled") == approx(75, abs=4)
    assert run.profile.count(state="frozen") == run.profile.count(state="stopped") == 1600
    assert re.search("/limited[^/].*25000 100000", run.summary)
