# SPDX-License-Identifier: GPL-2.0
"""Real JVMs on the host, under sampler.c: stacks against jcmd and planted chains, and holders."""

import re
import subprocess
from itertools import permutations

import pytest
from jvm import (VERSIONS, command, follows_chain, home, is_marked, is_uncertain, java_frames,
                 parse_thread_dump, sample, unloaded_jobs)

LONG = pytest.mark.long
# Compiling in the foreground makes it certain which frames are compiled.
AT_REST = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,demo.AtRest::wide"]
HOLDERS = {f"want-{kind}": f"hold-{kind}"
           for kind in ("plain", "inflated", "class", "lock", "write")}
HOLDERS |= {"left": "right", "right": "left"}
NEWER_FLAGS = {"-XX:LockingMode=1": 25, "-XX:+UseCompactObjectHeaders": 25,
               "-XX:+UnlockExperimentalVMOptions -XX:LockingMode=2": 21}
MODES = ["-Xint", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:+UseZGC"]
DENSE = "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"
# Interpreted and compiled methods call each other, and throw to each other.
MIXED = "-XX:CompileCommand=quiet " + " ".join(f"-XX:CompileCommand=exclude,*::step{n}"
                                               for n in (2, 6, 8))


def cases(*flag_sets):
    """make test has Debian's JVM with default flags."""
    return [pytest.param(version, flags.split(), id=f"{version}{flags.split(':')[-1][:30]}",
                         marks=[LONG] if flags or version != 17 else [])
            for version in VERSIONS for flags in ("", *flag_sets)
            if version >= NEWER_FLAGS.get(flags, 0)]


def holder_of(stack):
    return re.fullmatch(r"\[held by (.*)\]", stack.blame[0])[1] if stack.blame else None


def wrong_share(profile, is_right):
    wrong = [stack for stack in profile if not is_right(stack)]
    return sum(stack.count for stack in wrong) / profile.total, "\n".join(s.line for s in wrong[:9])


@pytest.mark.parametrize("version, flags", cases(*MODES, "-XX:-UseCompressedOops", "-Xshare:off",
                                                 "-XX:+PreserveFramePointer", *NEWER_FLAGS))
def test_at_rest(version, flags, tmp_path):
    dump = tmp_path / "dump"
    run = sample(2, "--lines --blame", [*command(version, "AtRest", *AT_REST, *flags), dump])
    # jcmd garbles a character beyond 16 bits, in a way that differs between versions.
    text = re.sub(r"grüße[^(]+", "grüße𝒜", dump.read_text(errors="replace"))
    theirs = parse_thread_dump(text)
    ours = {name: threads.heaviest for name, threads in run.profile.by_thread().items()}
    del theirs["main"]
    theirs = {name: frames for name, frames in theirs.items() if not name.startswith("process")}

    assert len(theirs) > 25 and not run.notes
    for name, frames in theirs.items():
        assert java_frames(ours[name].frames) == frames, ours[name].line
        assert ours[name].mark == "complete" and ours[name].has("start_thread*", frames[0])
        assert not is_uncertain(ours[name]), ours[name].line
    assert ours["jni"].has("demo.Planted.throughC", "Java_demo_Planted_throughC*", "call_back*",
                           "demo.AtRest.outer*", "JVM_Sleep*")
    assert ours["generated"].has("Java_demo_Planted_throughGenerated*", "[jit]*", "call_back*")

    # ZGC's pointers are not addresses, so the owner of a ReentrantLock may not be found.
    unsure = {"want-lock", "want-write"} if "-XX:+UseZGC" in flags else set()
    for name in theirs:
        assert holder_of(ours[name]) in (HOLDERS.get(name), *([None] * (name in unsure))), name


@pytest.mark.parametrize("version, flags", cases())
def test_once_shows_inlined_methods_and_deadlocks(version, flags):
    text = sample(1, "--once", command(version, "AtRest", *AT_REST, *flags)).text
    assert re.findall(r"^Deadlock: (\d+) threads", text, re.M) == ["2"], text[:2000]
    assert re.search(r"left-.* held by right-", text) and re.search(r"right-.* held by left-", text)
    # So test_at_rest does see compiled frames, and ones that were discarded or entered in a loop.
    for caller in ("outer", "assumesOneShape", "loopThenSleep"):
        assert re.search(rf"AtRest.inner \(inlined\)\n(.* \(inlined\)\n)* +demo.AtRest.{caller}\n",
                         text), caller


@pytest.mark.parametrize("version, flags", cases(*MODES, MIXED, DENSE))
def test_busy(version, flags):
    """From the first call on, so through the interpreter and both compilers."""
    profile = sample(600, "-F 1000", command(version, "Busy", *flags)).profile.where(thread="busy")
    share, wrong = wrong_share(profile, follows_chain)
    assert share <= 0.01, wrong
    share, wrong = wrong_share(profile, lambda stack: follows_chain(stack) or is_marked(stack))
    assert share == 0, wrong
    assert profile.where("demo.Busy$Chain.step7")


@LONG
@pytest.mark.parametrize("version", VERSIONS)
def test_code_and_classes_are_freed(version):
    """Another class's methods and code soon lie at the same addresses."""
    program = [*command(version, "Busy", "-XX:ReservedCodeCacheSize=4m"), "churn"]
    profile = sample(1000, "-F 1000", program).profile.where(thread="busy")
    # Code that is freed between a sample and its reading is marked, and how often that happens
    # depends on the host's load.
    share, wrong = wrong_share(profile, follows_chain)
    print(f"{share:.1%} marked")
    assert share <= 0.25, wrong
    share, wrong = wrong_share(profile, lambda stack: follows_chain(stack) or is_marked(stack))
    assert share == 0, wrong
    assert sum(bool(profile.where(f"dem{letter}.Busy$Chain.*")) for letter in "pqrstuvw") >= 4


@LONG
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("lag", ["0", "200"])
def test_code_that_is_read_after_other_code_took_its_place_is_marked(version, lag):
    """With these flags nothing else is uncertain, so that mark excuses no other fault."""
    program = [*command(version, "Busy", "-XX:ReservedCodeCacheSize=4m", *DENSE.split()), "churn"]
    profile = sample(2000, "-F 1000", program, SAMPLER_LAG=lag).profile.where(thread="busy")
    share, wrong = wrong_share(profile, lambda stack: (
        follows_chain(stack) or is_marked(stack) or is_uncertain(stack)))
    assert share == 0, wrong
    assert any(map(is_uncertain, profile)) and any(map(follows_chain, profile))


@pytest.mark.parametrize("version, flags", cases("-XX:-UsePerfData", "-XX:+UseG1GC", "-XX:+UseZGC"))
def test_a_class_that_is_read_after_another_took_its_place_is_marked(version, flags):
    program = [*command(version, "Unloads", "-XX:+UseSerialGC" if not flags else "-Xint", *flags),
               "1000000"]
    right, wrong = unloaded_jobs(sample(300, "--no-inline", program, SAMPLER_LAG="10").profile)
    assert wrong, f"no memory was reused, so nothing is tested: {right}"
    assert all(stack.has("demo.Unloads$Job*", "[uncertain: demo.Unloads$Job*") for stack in wrong)


@pytest.mark.parametrize("version, flags", cases())
def test_inlined_methods_that_the_jit_left_out_are_marked(version, flags):
    def spins(options, *more):
        program = command(version, "Spins", "-Xbatch", "-XX:CompileCommand=quiet",
                          "-XX:CompileCommand=dontinline,demo.Spins::alone",
                          "-XX:CompileCommand=dontinline,demo.Spins::calling", *flags, *more)
        profile = sample(400, f"-F 1000 {options}", program).profile
        return profile.where("demo.Spins.alone"), profile.where("demo.Spins.calling")

    # A few are marked in any case: those taken as the JIT finishes its work.
    alone, calling = spins("")
    assert calling.percent("demo.Spins.calling", "[uncertain: demo.Spins.*") > 90, calling
    assert alone.percent("[uncertain*") < 10, alone
    _, calling = spins("--no-inline")
    assert calling.percent("[uncertain*") < 10, calling
    _, calling = spins("", *DENSE.split())
    assert calling.percent("[uncertain*") < 10 and calling.where("demo.Spins.mix"), calling


@pytest.mark.parametrize("version, flags", cases("-Xint", "-XX:TieredStopAtLevel=1"))
def test_locks_that_change_hands(version, flags):
    profile = sample(200, "--blame", command(version, "Contended", *flags)).profile
    for group, method in (("constant", "useConstant"), ("this", "useThis"), ("lock", "useLock")):
        waits = profile.where(f"demo.Contended.{method}", thread=f"{group}-*", state="sleeping")
        waits = waits.without("demo.Contended.holding")
        named = type(waits)(stack for stack in waits if stack.blame)
        assert named.total > waits.total / 2, waits
        share, wrong = wrong_share(named, lambda stack: (
            holder_of(stack).startswith(group) and holder_of(stack) != stack.thread
            and f"demo.Contended.{method}" in stack.blame
            and not any("acquire" in frame or "EnterI" in frame for frame in stack.blame)))
        assert share == 0, wrong
    moved = profile.where("demo.Contended.lambda$main$*", thread="want-moved", state="sleeping")
    assert holder_of(moved.heaviest) == "hold-moved", moved


@LONG
@pytest.mark.parametrize("version", [version for version in VERSIONS if version >= 21])
def test_virtual_threads(version):
    carriers = "-Djdk.virtualThreadScheduler.parallelism=2"
    run = sample(2, "--blame", command(version, "Virtual", carriers))
    fresh = run.profile.where("demo.Virtual.fresh").heaviest
    resumed = run.profile.where("demo.Virtual.resumed").heaviest
    carrier = ("*ForkJoinWorkerThread.run", "jdk.internal.vm.Continuation.run")
    assert fresh.has(*carrier, "java.lang.VirtualThread.run", "demo.Virtual.fresh", "call_back")
    assert not is_marked(fresh)
    assert resumed.has(*carrier, "[incomplete]", "demo.Virtual.resumed", "demo.Virtual.stay")
    assert len(run.notes.splitlines()) == 1 and "virtual thread" in run.notes
    waiter = run.profile.where(thread="want-virtual").heaviest
    assert "demo.Virtual.fresh" in waiter.blame


@LONG
@pytest.mark.parametrize("flags", [[], ["-XX:+PreserveFramePointer"]], ids=["plain", "preserved"])
def test_unknown_version(flags):
    run = sample(2, "", command(11, "Busy", *flags))
    assert len(run.notes.splitlines()) == 1 and "HotSpot 11 is none of" in run.notes
    assert not any(java_frames(stack.frames) for stack in run.profile)
    handler = run.profile.where(thread="Reference Handl").heaviest
    assert handler.has("JVM_WaitForReferencePendingList") and is_marked(handler) == (not flags)


@pytest.fixture
def stub(tmp_path):
    """An empty libjvm.so, too large for the gaps between the libraries loaded before it."""
    subprocess.run(["cc", "-shared", "-o", tmp_path / "libjvm.so", "-xc", "-"],
                   input=b"char padding[1 << 24];", check=True)
    return tmp_path / "libjvm.so"


def notes_with(*libraries):
    preload = ":".join(map(str, libraries))
    run = sample(2, "", ["env", f"LD_PRELOAD={preload}", "sh", "-c", "echo; read a; read b"])
    assert run.profile.heaviest.mark == "complete"
    return run.notes.splitlines()


def test_another_jvm(stub):
    assert notes_with(stub) == \
        ["sampler: Java: its JVM is not HotSpot, or libjvm.so is unreadable (1)"]


def test_a_second_runtime_gets_one_line(stub):
    """The order of loading decides which is found first. The first has a line of its own here."""
    seen = set()
    for libraries in permutations([stub, "libpython3.11.so.1"]):
        first, second = notes_with(*libraries)
        found = re.fullmatch(r"sampler: (\w+): only one runtime .* its (\w+) frames .* \(1\)",
                             second)
        assert found and first.startswith(f"sampler: {found[2]}: ")
        seen.add(found.groups())
    assert seen == {("Java", "Python"), ("Python", "Java")}


def test_a_jvm_inside_python_has_its_stacks_marked():
    script = f"""
import ctypes, time
arguments = (ctypes.c_int * 6)(0x10008)  # a JavaVMInitArgs with only the version
vm, env = ctypes.c_void_p(), ctypes.c_void_p()
jvm = ctypes.CDLL("{home(17)}/lib/server/libjvm.so")
assert jvm.JNI_CreateJavaVM(ctypes.byref(vm), ctypes.byref(env), arguments) == 0
print(flush=True)
time.sleep(600)
"""
    run = sample(2, "", ["/usr/bin/python3", "-c", script])
    assert "Java: only one runtime is read" in run.notes
    handler = run.profile.where(thread="Reference Handl").heaviest
    assert handler.has("start_thread", "[jit]*") and is_marked(handler), handler.line
    assert not is_marked(run.profile.where(thread="VM Thread").heaviest)


@pytest.mark.parametrize("version, flags", cases())
def test_damaged_memory(version, flags):
    """The sampler has sanitizers. The JVM's tables alone take some hundreds of reads."""
    run = sample(100, "-F 1000 --lines --blame", command(version, "Busy", *flags),
                 SAMPLER_DAMAGE="50")
    assert run.profile.count(thread="busy") == 100
