# SPDX-License-Identifier: GPL-2.0
"""Stacks that go on elsewhere, or through code that no file describes."""

import re
import subprocess
from pathlib import Path

import conda
import pytest
from arch import ARCH, ARM64
from scenario import MAIN, QUICK, THREAD, assert_all, captured, play

pytestmark = pytest.mark.shape("icount")

ROOT = Path(__file__).resolve().parents[2]
INTO_C = ("runtime.cgocall", "runtime.asmcgocall")
PAUSE = "syscall.ppoll" if ARCH == ARM64 else "syscall.Pause"
BACK = ("c_outer", "c_inner", "crosscall2", "runtime.cgocallback", "main.backInGo")


@pytest.mark.parametrize("shape, callers", [
    ("frameless", ["main", "[jit]", "[jit]"]), ("uses_fp", ["main", "[jit]", "[jit]"]),
    ("opaque_frameless", ["[jit]"])])
def test_generated_code_skips_no_caller(guest, shape, callers):
    run = play(guest, f"start generated {shape}; asleep; wtread {QUICK} --pid $pid -d 0.1")
    assert_all(run.profile, "called_back", mark="complete" if "main" in callers else "incomplete")
    user = [name.split("+")[0] for name in run.profile.heaviest.user]
    assert user[:user.index("called_back")][-3:] == callers
    assert ("generated code" in run.summary.partition("incomplete: ")[2]) == ("main" not in callers)


@pytest.mark.long
@pytest.mark.shape(conda.SHAPE)
def test_pythons_trampolines_give_a_whole_stack(guest):
    python = conda.prefix("python=3.12") / "bin/python3"
    guest.write("/tmp/nested.py", b"import time\n"
                b"def inner(): print('ready', flush=True); time.sleep(600)\n"
                b"def outer(): inner()\nouter()\n")
    run = play(guest, f"start {python} -X perf nested.py; asleep; wtread {QUICK} --pid $pid -d 0.5")
    assert_all(captured(run.profile), "_start", "py::outer*", "py::inner*", mark="complete")


@pytest.mark.parametrize("go", ["Debian", *(pytest.param(version, marks=pytest.mark.long)
                                            for version in ("1.21", "1.24", "1.26"))])
def test_go_and_c_call_each_other(guest, go, tmp_path):
    program = "crossing"
    if go != "Debian":
        compiler = conda.prefix(f"go={go}", alone=True) / "bin/go"
        subprocess.run([compiler, "build", "-o", tmp_path / "built",
                        ROOT / "tests/workloads/crossing.go"], check=True, timeout=900,
                       env=ARCH.go_environment | {"CGO_ENABLED": "1"})
        program = "/tmp/built"
        guest.write(program, (tmp_path / "built").read_bytes(), 0o755)
    profile = play(guest, f"start {program}; sleep 0.1; wtread {QUICK} --pid $pid -d 0.1").profile
    assert_all(profile, mark="complete")
    assert profile.where("runtime.goexit", "main.once", *INTO_C, "sleeps_in_c", "pause")
    assert profile.where("runtime.goexit", "main.twice", *INTO_C, *BACK, *INTO_C, *BACK,
                         PAUSE)
    assert profile.where(*THREAD, "c_thread", *BACK, PAUSE)
    assert len({stack.user[0] for stack in profile.where("main.backInGo")}) == 2


@pytest.mark.shape("icount3-smp2")
def test_running_go_is_whole_at_any_point_of_a_callback(guest):
    run = play(guest, f"start crossing busy; wtread {QUICK} --pid $pid -F 500 -d 1")
    crossing = run.profile.where("runtime.cgocall")
    assert crossing.total > 300
    assert_all(crossing, "runtime.goexit", "main.forever", "runtime.cgocall", mark="complete")
    assert_all(run.profile.where("runtime.cgocallbackg"), "main.forever", *INTO_C, *BACK[:-1])
    assert run.profile.count(mark="incomplete") <= crossing.total / 200


def with_return_probes(guest, mode, options):
    symbols = subprocess.run(["nm", ARCH.tree / "build/workloads/traced"], stdout=subprocess.PIPE,
                             text=True, check=True).stdout
    # In a position-independent program, the code's addresses are its offsets in the file.
    offsets = {name: address for address, _, name in
               (line.split() for line in symbols.splitlines() if " T " in line)}
    return play(guest, f"""
        tracing=/sys/kernel/debug/tracing
        trap "echo 0 >$tracing/events/uprobes/enable; echo >$tracing/uprobe_events" EXIT
        echo r:outer /opt/bin/traced:0x{offsets["outer"]} >>$tracing/uprobe_events
        echo r:inner /opt/bin/traced:0x{offsets["inner"]} >>$tracing/uprobe_events
        echo 1 >$tracing/events/uprobes/enable
        start traced {mode}; cue; sleep 0.05
        wtread {QUICK} --pid $pid {options}
        fact probed $(grep -c uprobes /proc/$pid/maps)
        kill $pid
    """)


@pytest.mark.older_too
def test_return_probes_leave_a_sleepers_stack_as_it_was(guest):
    run = with_return_probes(guest, "sleep", "-d 0.1")
    assert run.facts["probed"] == "1"
    assert_all(run.profile, *MAIN, "outer", "inner", "pause", mark="complete")
    assert not run.profile.where("[jit]*")


@pytest.mark.shape("icount3-smp2")
def test_a_thread_that_keeps_hitting_return_probes_is_right_or_marked(guest):
    run = with_return_probes(guest, "spin", "-F 250 -d 1")
    whole = run.profile.where(mark="complete")
    assert run.facts["probed"] == "1"
    # Once the kernel has put the return address back, its trampoline is a function like another.
    chains = {re.split(r";\[(jit|kernel)\]", ";".join(stack.user[stack.user.index("main"):]))[0]
              for stack in whole}
    assert chains == {"main", "main;outer", "main;outer;inner"}
    assert not whole.where("[jit]*", "outer") and not whole.where("[jit]*", "inner")
    assert whole.total > 0.8 * captured(run.profile).total


@pytest.mark.shape("smp2")
def test_nonsense_in_place_of_gos_descriptors_does_no_harm(guest):
    run = play(guest, f"""
        forgive_stalls; start not_go
        wtcheck watch pid=$pid hz=1000 ticks=500 stack=8 >&2
        wtread {QUICK} --pid $pid -F 250 -d 0.5
    """)
    profile = captured(run.profile, 20)
    assert_all(profile.where(mark="complete"), *MAIN)
    assert profile.where(*MAIN, "pretends")
