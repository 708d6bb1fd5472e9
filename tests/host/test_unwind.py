# SPDX-License-Identifier: GPL-2.0
"""Real programs under ptrace, unwound by both engines.

unwind/tracer.c reports a frame that the program's own calls and returns do not bear out, and any
difference between the engines. Every test here fails on either. Those of another architecture
than this machine's run in a guest.
"""

import shlex
import shutil
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest
from arch import ARCH, ARM64, HOST, X86_64
from guest import NEWEST_ARM64, Guest, Shape

ROOT = Path(__file__).resolve().parents[2]
SOURCES = Path(__file__).parent / "unwind"
COMPLETE = {"outermost frame", "base of a runtime's own stack"}
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
KINDS = {"pie": ["-fPIE", "-pie"], "nopie": ["-fno-PIE", "-no-pie"], "static": ["-static"]}
HANDLERS = ["main", "tour", "outer_handler", "inner_handler", "saves_registers"]

Walk = namedtuple("Walk", "end frames place")


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, timeout=280,
                          stdout=subprocess.PIPE, text=True, **options).stdout


guests = []


@pytest.fixture(scope="module", autouse=True)
def tracer(tmp_path_factory):
    if ARCH.name == HOST:
        ARCH.make("build/unwind/tracer")
        yield
        return
    ARCH.make("build/unwind/plain-tracer")
    shape = Shape(cpus=1, load=False, shares=(str(tmp_path_factory.getbasetemp()),))
    with Guest(NEWEST_ARM64 if ARCH == ARM64 else "6.12", shape, module=False) as guest:
        program = ARCH.tree / "build/unwind/plain-tracer"
        guest.write("/opt/bin/tracer", program.read_bytes(), 0o755)
        guests.append(guest)
        yield
        guests.clear()


def trace(*arguments):
    if guests:
        output = guests[0].run(shlex.join(["tracer", *map(str, arguments)]), timeout=320).stdout
    else:
        output = run(ROOT / "build/unwind/tracer", *arguments)
    lines = output.splitlines()
    assert [line for line in lines if line.startswith("WRONG")][:5] == []
    fields = [(line + "\t").split("\t") for line in lines]
    assert fields
    return [Walk(end, frames.split(";"), place) for end, frames, place, *_ in fields]


if ARCH.name != HOST:
    @pytest.mark.parametrize("name", ["unwind_code", "unwind_expr", "unwind_inputs", "patterns"])
    def test_unit_tests_that_depend_on_the_architecture(name, tmp_path):
        ARCH.make(f"build/unit/plain-{name}")
        job = guests[0].run(shutil.copy(ARCH.tree / f"build/unit/plain-{name}", tmp_path), 600)
        print(job.stdout)
        assert "[       OK ]" in job.stdout


def build(folder, *flags, compiler="gcc", source="tour.c"):
    program = folder / "program"
    if compiler == "musl-gcc":
        ARCH.make("build/musl.specs")
        compiler, flags = "gcc", ["-specs", ARCH.tree / "build/musl.specs", *flags]
    run(*ARCH.tool(compiler), "-O2", "-fomit-frame-pointer", "-pthread", "-Wl,-z,lazy", *flags,
        "-o", program, SOURCES / source)
    return program


def marked(walks):
    return [walk for walk in walks if walk.end not in COMPLETE]


def through(walks, *names):
    """The walks that have these frames, in this order."""
    def has_all(frames):
        remaining = iter(frames)
        return all(name in remaining for name in names)
    return [walk for walk in walks if has_all(walk.frames)]


def assert_whole_tour(walks, root=("_start",)):
    assert marked(walks)[:5] == []
    assert through(walks, *root, *HANDLERS)
    assert through(walks, "main", "tour", "has_large_frame", "saves_registers")
    assert through(walks, "main", "tour", "realigns_stack", "takes_eight", "saves_registers")
    assert any(walk.place.startswith("[vdso]") for walk in through(walks, "main", "reads_clock"))


@pytest.mark.slow
def test_stacks_are_whole_at_every_instruction_from_the_loaders_first(tmp_path):
    walks = trace("step", build(tmp_path), "frames,libc,thread,vfork")
    assert_whole_tour(walks)
    assert walks[0].place.startswith("ld-linux") and len(walks[0].frames) == 1
    assert through(walks, "main", "reads_clock", "clock_gettime@plt")
    assert through(walks, "main", "reads_clock", "_dl_fixup")
    assert through(walks, "main", "uses_libc", "compares")
    assert through(walks, "main", "vforks", "vfork")
    assert through(walks, "start_thread", "in_thread", "saves_registers")
    # On x86-64, glibc's information for this one ignores its pushes.
    assert through(walks, "main", "uses_libc", "__mpn_submul_1")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_every_linker_gives_the_same_stacks(tmp_path, linker, kind):
    program = build(tmp_path, f"-fuse-ld={linker}", *KINDS[kind])
    assert_whole_tour(trace("tour", program, "frames"))


if ARCH == ARM64:
    @pytest.mark.parametrize("protection", ["standard", "pac-ret+leaf+b-key"])
    def test_signed_return_addresses_and_frames_with_vectors(tmp_path, protection):
        program = build(tmp_path, "-march=armv8.3-a+sve", f"-mbranch-protection={protection}")
        assert "DW_OP_bregx: 46" in run("readelf", "--debug-dump=frames", program)
        walks = trace("tour", program, "frames")
        assert_whole_tour(walks)
        assert through(walks, "_start", "main", "tour", "spills_vectors", "reads_clock")


def test_eh_frame_without_its_header(tmp_path):
    program = build(tmp_path, "-Wl,--no-eh-frame-hdr")
    assert "GNU_EH_FRAME" not in run("readelf", "-l", program)
    assert_whole_tour(trace("tour", program, "frames"))


def test_header_too_large_to_load(tmp_path):
    padding = tmp_path / "padding.s"
    padding.write_text(".rept 70000\n.cfi_startproc\nret\n.cfi_endproc\n.endr\n")
    assert_whole_tour(trace("tour", build(tmp_path, padding, "-Wl,-z,noexecstack"), "frames"))


@pytest.mark.parametrize("form", ["plain", "compressed", "separate", "dwarf64"])
def test_debug_frame(tmp_path, form):
    flags = {"compressed": ["-gz"], "dwarf64": ["-gdwarf64", "-fno-dwarf2-cfi-asm"]}.get(form, [])
    program = build(tmp_path, "-g", *NO_TABLES, *flags)
    if form == "separate":
        objcopy = ARCH.tool("objcopy")
        run(*objcopy, "--only-keep-debug", "--compress-debug-sections", program, "tour.debug",
            cwd=tmp_path)
        run(*objcopy, "--strip-debug", "--add-gnu-debuglink=tour.debug", program, cwd=tmp_path)
        assert ".debug_frame" not in run("readelf", "-S", program)
    assert_whole_tour(trace("tour", program, "frames"))


def test_no_unwind_information_is_right_or_marked(tmp_path):
    """Also shows that test_debug_frame passes because of .debug_frame."""
    walks = trace("tour", build(tmp_path, *NO_TABLES), "frames")
    assert through(walks, "_start", *HANDLERS[:-1])
    # The other two call a leaf with sp misaligned, which looks like a call that never returns.
    stuck_in = {walk.frames[0] for walk in marked(walks)}
    if ARCH == ARM64:
        assert not stuck_in
    else:
        assert {"realigns_stack"} <= stuck_in <= {"realigns_stack", "takes_eight", "inner_handler"}


def test_alternate_signal_stack_leads_on_to_what_was_interrupted(tmp_path):
    walks = trace("tour", build(tmp_path), "alternate")
    assert marked(walks)[:5] == []
    assert through(walks, "_start", "main", "on_alternate_stack", "raise", "inner_handler")


def test_false_unwind_information_is_overruled_every_time(tmp_path):
    walks = trace("tour", build(tmp_path, source="false_cfi.c"))
    assert marked(walks)[:5] == []
    assert len(through(walks, "_start", "main", "says_half")) == 16
    assert through(walks, "_start", "main", "calls_half", "callee")
    assert through(walks, "_start", "main", "over_stale_address")


def test_another_tracers_trampoline_is_no_coroutines_root(tmp_path):
    walk = trace("sample", 20, build(tmp_path, source="false_cfi.c"), "traced")[-1]
    assert (walk.end, walk.frames) == ("impossible frame", ["traced", "pause"])


THREADS_CHAIN = ["main", "outer", "between", "middle", "inner"]
COROUTINES_CHAIN = ["coroutine", "yields"]
# What each of them calls in a library, on the way out of its frame.
CALLED_FROM = {"__cxa_throw": {"inner"}, "_Unwind_RaiseException": {"inner"},
               "_Unwind_Resume": {"middle"}, "__longjmp": {"inner"},
               "swapcontext": {"inner", "yields"}, "jump_fcontext": {"inner", "yields"},
               "swaps": {"inner", "yields"}}


@pytest.fixture(scope="module", params=["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def jumps(request, tmp_path_factory):
    boost = sorted(ARCH.path(f"/usr/lib/{ARCH.triplet}").glob("libboost_context.so.*"))[:1]
    return build(tmp_path_factory.mktemp("jumps"), request.param, "-Wl,--no-as-needed", *boost,
                 "-fno-reorder-blocks-and-partition", compiler="g++", source="jumps.cc")


@pytest.mark.parametrize("way", ["throw", "longjmp", "builtin", "ucontext", "to_zero",
                                 "to_function", pytest.param("boost", marks=pytest.mark.long)])
def test_leaving_a_frame_gives_a_true_chain_or_a_mark(jumps, way):
    walks = trace("watch", jumps, way)
    whole = [walk for walk in walks if walk.end in COMPLETE]
    for walk in whole:
        ours = [name for name in walk.frames if name in THREADS_CHAIN + COROUTINES_CHAIN]
        assert ours and ours in (THREADS_CHAIN[:len(ours)], COROUTINES_CHAIN[:len(ours)]), walk
        for name in set(walk.frames) & set(CALLED_FROM):
            assert ours[-1] in CALLED_FROM[name], walk
    assert through(whole, *THREADS_CHAIN)
    # On arm64, glibc's swapcontext() keeps its return address only in the context.
    assert len(marked(walks)) < len(walks) / (2 if (ARCH, way) == (ARM64, "ucontext") else 5)
    if way not in ("throw", "longjmp", "builtin"):
        assert {walk.end in COMPLETE for walk in walks if walk.frames[-1] == "yields"} == {True}


@pytest.mark.parametrize("kind", ["pie", "static"])
@pytest.mark.slow
def test_musl_is_unwound_from_its_instructions(tmp_path, kind):
    program = build(tmp_path, *KINDS[kind], compiler="musl-gcc")
    walks = trace("step", program, "frames,libc,thread,vfork")
    # On arm64 its entry point jumps on, and leaves no frame.
    assert_whole_tour(through(walks, "main"), ["_start"] * (ARCH != ARM64))
    assert len(marked(walks)) < len(walks) / 100
    assert through(walks, "main", "uses_libc", "nanosleep")
    assert through(walks, "main", "vforks", "waitpid")
    # vfork holds its return address in a register. Its symbol has no size, and so names one byte.
    assert len([walk for walk in marked(walks) if "vfork" in walk.frames]) <= 1
    assert {walk.end for walk in through(walks, "in_thread")} == {"outermost frame"}


def test_coroutine_is_complete_at_its_first_function(tmp_path):
    walk = trace("sample", 20, build(tmp_path), "coroutine")[-1]
    assert walk.end == "outermost frame"
    assert walk.frames[:2] == ["__startcontext" if ARCH == ARM64 else "__start_context",
                               "in_coroutine"]


def test_32_bit_is_marked(tmp_path):
    ARCH.make("build/workloads/parked-32")
    walks = trace("sample", 5, shutil.copy(ARCH.tree / "build/workloads/parked-32", tmp_path))
    assert {(walk.end, len(walk.frames)) for walk in walks} == {("32-bit code", 1)}


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    return build(tmp_path_factory.mktemp("generator"), source="generated.c")


def test_generated_code_is_whole_at_every_instruction(generator):
    walks = trace("tour", generator, "tour")
    # Before a call, nothing shows that the callee will pop an argument, or make the frame.
    assert {walk.place[-3:] for walk in marked(walks)} == \
        ({"600", "601", "700", "708", "70a", "70b"} if ARCH == X86_64 else set())
    assert len(through(walks, "_start", "main", "returns")) >= 36


@pytest.mark.parametrize("shape, is_whole", [("framed_forever", True), ("opaque_framed", True),
                                             ("opaque_frameless", False), ("hijacks", False)])
def test_generated_code_that_shows_no_return_skips_no_caller(generator, shape, is_whole):
    walk = trace("sample", 20, generator, shape)[-1]
    callers = [name.split("+")[0] for name in walk.frames[:walk.frames.index("called_back")]]
    if is_whole:
        assert (walk.end, callers[-3:]) == ("outermost frame", ["main", "[jit]", "[jit]"])
    else:
        assert (walk.end, callers) == ("no unwind information", ["[jit]"])


def build_go(folder, source, *flags, cgo="0"):
    program = folder / "program"
    run("go", "build", *flags, "-o", program, SOURCES / source,
        env=ARCH.go_environment | {"CGO_ENABLED": cgo})
    return program


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"], ["-buildmode=pie", "-ldflags=-s -w"]],
                         ids=["plain", "bare", "pie"])
def test_go_stacks_are_whole(tmp_path, flags):
    walks = trace("sample", 80, build_go(tmp_path, "busy.go", *flags))
    assert len(marked(walks)) <= len(walks) / 200
    assert through(walks, "runtime.goexit", "runtime.main", "main.main", "main.blocks")
    assert through(walks, "runtime.mstart", "runtime.sysmon")
    # A walk by frame pointer would lose the caller of a leaf.
    leaves = [walk.frames for walk in through(walks, "main.computes", "main.leaf")]
    assert leaves
    assert {frames.count("main.recurse") for frames in leaves} == {4}


def test_go_and_c_in_one_stripped_program(tmp_path):
    program = build_go(tmp_path, "calls_c.go", "-buildmode=pie", "-ldflags=-s -w", cgo="1")
    walks = trace("sample", 50, program)
    assert len(marked(walks)) <= len(walks) / 200
    assert through(walks, "runtime.goexit", "main.main",
                   "syscall.ppoll" if ARCH == ARM64 else "syscall.Pause")
    assert through(walks, "runtime.goexit", "main._Cfunc_blocks_in_c", "runtime.asmcgocall",
                   "pause")


def test_rust_stacks_are_whole(tmp_path):
    ARCH.make("build/workloads/lang_rust")
    walks = trace("sample", 10, shutil.copy(ARCH.tree / "build/workloads/lang_rust", tmp_path))
    assert marked(walks) == []
    assert through(walks, "_start", "main")
    assert any("5drain" in name for walk in through(walks, "start_thread") for name in walk.frames)
