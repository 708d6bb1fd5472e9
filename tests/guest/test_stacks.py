# SPDX-License-Identifier: GPL-2.0
"""Stacks of code without frame pointers are complete, or say that they are not."""

import pytest
from arch import ARCH, ARM64
from scenario import MAIN, QUICK, THREAD, assert_all, call, captured, play

pytestmark = pytest.mark.shape("icount")

PARKED = ("main", "outer", "inner")


def blocked(guest, command, options=""):
    return play(guest, f"start {command}; asleep; wtread {QUICK} --pid $pid -d 0.1 {options}")


def assert_right_or_marked(profile, *frames):
    assert profile
    assert not profile.where(mark="lost")
    assert not profile.where(mark="complete").without(*frames)


@pytest.mark.parametrize("kib, state, options", [
    (4, "sleep", ""), (12, "sleep", ""), (100, "sleep", ""), (100, "spin", ""),
    (1000, "sleep", "--stack-size 2M"),
])
def test_recursion_within_the_stack_size_is_whole(guest, kib, state, options):
    run = play(guest, f"""
        start recurse {kib} {state}; sleep 0.01
        wtread {QUICK} --pid $pid -d 0.2 {options}
    """)
    assert_all(run.profile, *MAIN, "bottom", mark="complete")
    assert {stack.user.count("descend") for stack in run.profile} == {kib}


@pytest.mark.parametrize("kib, limit, options", [(1000, 256, ""), (12, 8, "--stack-size 8K")])
def test_recursion_past_the_stack_size_is_marked_truncated(guest, kib, limit, options):
    run = blocked(guest, f"recurse {kib} sleep", options)
    assert_all(run.profile, "descend", "bottom", "pause", mark="truncated")
    assert limit - 1 <= run.profile.heaviest.user.count("descend") <= limit + 1
    assert run.summary_percent("truncated") == 100
    assert "--stack-size" in run.summary


def test_every_instruction_of_stubs_resolver_prologues_and_vdso(guest):
    run = play(guest, f"""
        start stepped; read -r child <&3
        attach {QUICK} --pid $child -F 1000
        cue; read -r steps <&3; fact steps $steps
        detach
    """)
    profile = run.profile
    assert_all(profile, *MAIN, "tour", mark="complete")
    assert profile.count(state="stopped") >= 2 * int(run.facts["steps"])
    assert profile.where("tour", "realigns_stack", "saves_registers")
    assert profile.where("tour", "_dl_runtime_resolve*", "_dl_fixup")
    assert profile.where("tour", "getppid")
    # A PLT stub has no symbol: it is the function that it leads to, or an offset.
    assert profile.where("tour", "*@plt") or profile.where("tour", "stepped+0x*")
    # The C library's, then the vDSO's.
    assert profile.where("tour", "clock_gettime", "*clock_gettime"), profile


@pytest.mark.older_too
def test_stacks_pass_through_signal_handlers(guest):
    threads = blocked(guest, "handlers").profile.by_thread()
    asleep = ("raise", "sleeping_handler", "pause")
    assert_all(threads["plain"], *THREAD, "plain", "interrupted", *asleep, mark="complete")
    assert_all(threads["nested"], *THREAD, "nested", "interrupted", "raise", "nesting_handler",
               *asleep, mark="complete")
    assert_all(threads["alternate"], *THREAD, "alternate", "interrupted", *asleep, mark="complete")


def test_every_linker_gives_the_same_stack(guest):
    threads = play(guest, f"""
        for program in /opt/bin/linked/*; do start $program; asleep; pids=$pids,$pid; done
        wtread {QUICK} --pid ${{pids#,}} -d 0.1
    """).profile.by_thread()
    assert set(threads) == {f"{linker}-{kind}" for linker in ("bfd", "gold", "lld", "mold")
                            for kind in ("pie", "nopie", "static")}
    for thread in threads.values():
        assert_all(thread, *MAIN, "outer", "inner", "pause", mark="complete")
        assert thread.heaviest.frames == threads["bfd-pie"].heaviest.frames


@pytest.mark.parametrize("program", ["musl-pie", "musl-static"])
def test_musl_stacks_are_right_or_marked(guest, program):
    profile = blocked(guest, program).profile
    assert_all(profile, *PARKED, "pause", f"*sys_{call('pause')}_[k]", state="sleeping")
    # On arm64 its entry point jumps on, and leaves no frame.
    assert_right_or_marked(profile, *["_start*"] * (ARCH != ARM64), *PARKED)
    user = profile.heaviest.user
    assert user[user.index("main"):][:4] == [*PARKED, "pause"]


@pytest.mark.shape("icount3-smp2")
@pytest.mark.parametrize("program", ["lang_go", "lang_go-bare"])
def test_go_stacks_are_whole_even_if_stripped(guest, program):
    script = f"start {program}; sleep 0.2; wtread {QUICK} --pid $pid -d 1"
    profile = play(guest, script).profile
    assert_all(profile, mark="complete")
    assert profile.where("runtime.main", "main.main", "main.(*queue).pop", "syscall.read",
                         "*pipe_read_[k]", state="sleeping"), profile
    assert_all(profile.where("main.fibonacci"), "runtime.goexit*", "main.compute", "main.fibonacci")
    assert not profile.where(f"{program}+0x*")


def test_cxx_stacks_are_whole_and_demangled(guest):
    worker = blocked(guest, "lang_cxx").profile.where(thread="worker")
    assert_all(worker, *THREAD, "std::thread::_State_impl<*>::_M_run*", "shop::Worker::operator()*",
               "shop::Queue<int>::pop*", "pause", mark="complete")


def test_rust_stacks_are_whole_and_demangled(guest):
    worker = blocked(guest, "lang_rust").profile.where(thread="worker")
    assert_all(worker, *THREAD, "lang_rust::shop::serve", "<[u8* 4] as lang_rust::Drain>::drain",
               "do_nanosleep_[k]", mark="complete")
    assert not worker.where("_ZN*") and not worker.where("_R*")


def test_32_bit_process_is_marked_and_told_once(guest):
    run = blocked(guest, "parked-32")
    assert run.profile.total == 10
    assert_all(run.profile, "*sys_pause_[k]", "schedule_[k]", state="sleeping")
    assert_right_or_marked(run.profile, "_start", *PARKED)
    assert len([line for line in run.summary.splitlines() if "32-bit" in line]) == 1, run.summary


@pytest.mark.shape("smp2")
def test_swapped_stack_is_marked_and_left_in_swap(guest):
    # On one CPU, since pages that wait in another CPU's batch cannot be paged out.
    run = play(guest, f"""
        swapon /dev/vdb
        start taskset 1 hidden_stack swap; asleep
        wtread {QUICK} --pid $pid -d 0.5
        cue; fact faults "$(cat <&3)"
    """)
    assert int(run.facts["faults"]) >= 30
    sleeper = captured(run.profile.where(thread="sleeper"))
    assert_all(sleeper, "do_sigtimedwait*", state="sleeping")
    assert not sleeper.where(mark="complete")


@pytest.mark.shape("smp2")
@pytest.mark.not_on("6.12-rt")  # PREEMPT_RT has no NUMA balancing
def test_stack_hidden_by_numa_balancing_is_whole_and_stays_hidden(guest):
    run = play(guest, f"""
        echo 1 >/proc/sys/kernel/numa_balancing
        undo='echo 0 >/proc/sys/kernel/numa_balancing;'
        # A page that compaction moves is no longer hidden.
        for knob in compaction_proactiveness watermark_boost_factor; do
            undo="$undo echo $(cat /proc/sys/vm/$knob) >/proc/sys/vm/$knob;"
            echo 0 >/proc/sys/vm/$knob
        done
        trap "$undo" EXIT
        start hidden_stack numa; asleep
        wtread {QUICK} --stack-size 1M --pid $pid -d 0.5
        cue; fact faults "$(cat <&3)"
    """)
    assert int(run.facts["faults"]) >= 30
    sleeper = captured(run.profile.where(thread="sleeper"))
    assert_all(sleeper, *THREAD, "sleeper", *["descend"] * 32, mark="complete")
