# SPDX-License-Identifier: GPL-2.0
"""JVMs with the module itself. Emulation makes them slow, so test_hotspot.py has the details."""

import dataclasses
import re
import shlex
from collections import Counter

import conda
import pytest
from folded import Profile
from jvm import (DEBIAN_SETTINGS, ROOT, VERSIONS, command, follows_chain, is_marked, is_uncertain,
                 java_frames)
from scenario import QUICK, assert_all, captured, play

SHAPE = dataclasses.replace(conda.SHAPE, shares=(*conda.SHAPE.shares, DEBIAN_SETTINGS))


def java(version, program, *flags):
    return shlex.join(command(version, program, *flags)).replace(str(ROOT), "/src")


def check_deadlock(guest, program):
    run = play(guest, f"""
        start {program}
        pid=$(pidof java)
        until wtread {QUICK} --once --pid $pid >once && grep -q '[.]park$' once; do
            sleep 0.1
        done
        wtread {QUICK} --pid $pid -F 20 -d 1 -o java.wt
        wtread -i java.wt --blame --lines
    """)
    other = captured(run.profile).where(thread="other")
    assert_all(other, "start_thread*", "call_stub", "demo.Brief.run (Brief.java:29)",
               "demo.Brief.wantMonitor*", "ObjectMonitor::enter*", "futex_wait*", mark="complete")
    assert other.heaviest.blame[0] == "[held by java]"
    assert "demo.Brief.holdMonitor (Brief.java:23)" in other.heaviest.blame
    main = run.profile.where("demo.Brief.main*", "java.util.concurrent.locks.LockSupport.park*")
    assert main.heaviest.blame[0] == "[held by other]"
    assert "Java frames" not in run.summary and not is_marked(main.heaviest)
    assert re.search(r"^Deadlock: 2 threads", guest.read("once").decode(), re.M)


@pytest.mark.kernels("6.12")
def test_deadlock(guest):
    check_deadlock(guest, java(17, "Brief", "-Xint"))


@pytest.mark.kernels("6.12")
def test_classes_unloaded_before_the_profile_leave_no_lasting_mark(guest):
    """--all gets no head start, so only a second look shows that the sleeper's class is its own."""
    run = play(guest, f"""
        start {java(17, "Unloads", "-Xint", "-XX:+UseSerialGC")} 1
        pid=$(pidof java)
        until wtread {QUICK} --once --pid $pid >once && grep -q JobB once; do sleep 0.1; done
        wtread {QUICK} --all --no-kernel -F 20 -d 3 >all
        wtread {QUICK} --pid $pid -F 20 -d 0.5
    """)
    assert_all(captured(run.profile).where(thread="unloads"), "demo.Unloads$JobB.run")
    assert not any(map(is_uncertain, run.profile))
    sleeper = Profile.parse(guest.read("all")).where("demo.Unloads$JobB.run")
    assert sleeper.where("[uncertain*") and sleeper.without("[uncertain*"), sleeper


@pytest.mark.long
@pytest.mark.shape(SHAPE)
@pytest.mark.parametrize("version", VERSIONS)
def test_deadlock_in_a_pid_namespace(guest, version):
    check_deadlock(guest, "/usr/bin/unshare --pid --fork --mount-proc " + java(version, "Brief"))


@pytest.mark.long
@pytest.mark.shape(SHAPE)
@pytest.mark.parametrize("version", VERSIONS)
def test_busy_from_its_start(guest, version):
    run = play(guest, f"""
        forgive_stalls
        wtread --check-stacks --stats -- /usr/bin/timeout 20 {java(version, "Busy")} ||
            test $? = 124
    """)
    busy = captured(run.profile).where(thread="busy").without("[exiting]")
    whole = Profile(stack for stack in busy if follows_chain(stack))
    wrong = Profile(stack for stack in busy if not follows_chain(stack) and not is_marked(stack))
    assert whole.where("demo.Busy$Chain.step7") and whole.total >= 0.98 * busy.total, busy
    assert not wrong and run.stats["stacks_differed"] == 0


@pytest.mark.long
@pytest.mark.shape(dataclasses.replace(SHAPE, cpus=1, icount=2))
@pytest.mark.parametrize("version", VERSIONS)
def test_calls_between_compiled_and_interpreted_methods(guest, version):
    orders = ["quiet", "exclude,*::step2", "exclude,*::step5", "dontinline,*::step*"]
    busy = captured(play(guest, f"""
        forgive_stalls
        start {java(version, "Busy", *(f"-XX:CompileCommand={order}" for order in orders))}
        wtread --no-kernel --pid $pid -F 1000 -d 4
    """).profile).where(thread="busy")
    assert busy.where("*adapters*") and busy.where("demo.Busy$Chain.step7")
    assert not Profile(stack for stack in busy if not follows_chain(stack) and not is_marked(stack))
    assert Profile(filter(is_marked, busy)).total <= 0.01 * busy.total


@pytest.mark.long
@pytest.mark.shape(SHAPE)
@pytest.mark.parametrize("version", VERSIONS)
def test_compiled_frames_with_each_kind_of_frames(guest, version):
    """Only compiled code has inlined methods, so the JIT has run once the chain shows one."""
    run = play(guest, f"""
        forgive_stalls
        start {java(version, "Busy")}
        until wtread --pid $pid -d 3 -o busy.wt 2>summary &&
            wtread -q -i busy.wt --format once >once &&
            grep -q 'Chain.step. (inlined)' once; do
            kill -0 $pid
        done
        kill -KILL $pid
        for kind in script native; do wtread -q -i busy.wt --frames $kind >$kind; done
        wtread -i busy.wt --frames all
    """)
    script, native = (captured(Profile.parse(guest.read(kind))).where(thread="busy")
                      for kind in ("script", "native"))
    busy = captured(run.profile).where(thread="busy")
    whole = Profile(stack for stack in busy if follows_chain(stack))
    assert whole.where("demo.Busy$Chain.step7") and whole.total >= 0.98 * busy.total, busy
    assert all(follows_chain(stack) or is_marked(stack) for stack in busy), busy
    assert re.search(rb"uncertain: .*DebugNonSafepoints", guest.read("summary"))
    assert "uncertain: Java ran between" in guest.run("wtread -i busy.wt").stderr

    def methods(profile):
        return Counter(tuple(java_frames(stack.frames))
                       for stack in profile for _ in range(stack.count))

    assert methods(script) == methods(busy) and methods(native) == {(): busy.total}
    assert_all(whole, "JavaCalls::call_helper*", "call_stub", "java.lang.Thread.run")
    assert not script.where("call_stub", "demo.*") and not script.where("JavaCalls::*", "demo.*")
    for profile in (script, native):
        assert profile.count("call_back") == busy.count("call_back")
