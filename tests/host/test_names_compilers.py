"""Names, inlined calls and lines in what real compilers write, compared with other readers."""

import json
import os
import random
import re
from pathlib import Path

import pytest

from naming import SOURCES, Frame, build_id_path, call_of, functions, names, resolve, run

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"


def spread(path, count=1500):
    inside = sorted({address for span in functions(path).values() for address in span})
    return random.Random(1).sample(inside, min(count, len(inside)))


def assert_agrees_with_llvm(path, addresses, debug=None, depth=3):
    """The outermost name is left out: it is a choice among aliases, which is tested below.

    Code that several functions share has no lines or inlined calls here.
    """
    def comparable(frames):
        return [(frame.name if i and not debug else "",
                 os.path.basename(frame.file) if frame.line else "", frame.line)
                for i, frame in enumerate(frames)]

    ours, advice = resolve(addresses, "-li", path)
    output = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "-e", debug or path,
                 input="".join(f"{address:#x}\n" for address in addresses)).stdout
    for address, chain, line in zip(addresses, ours, output.splitlines(), strict=True):
        if " or " in chain[0].name:
            assert chain[0][1:] == ("", 0) and len(chain) == 1
            continue
        theirs = [Frame(frame["FunctionName"], frame["FileName"], frame["Line"])
                  for frame in reversed(json.loads(line)["Symbol"])]
        assert comparable(chain) == comparable(theirs), hex(address)
    assert max(map(len, ours)) >= depth
    assert not advice


@pytest.mark.parametrize("compiler", [
    "gcc -gdwarf-2", "gcc -gdwarf-3", "gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -g1", "gcc -g -m32",
    "gcc -g -gdwarf64", "gcc -g -gz", "gcc -g -no-pie", "gcc -g -fuse-ld=gold",
    "gcc -g -fuse-ld=mold", "gcc -g -flto", "clang -gdwarf-4",
    "clang -gdwarf-5 -ffunction-sections", "clang -gline-tables-only -fuse-ld=lld",
])
def test_c_agrees_with_addr2line(compiler, tmp_path):
    program = tmp_path / "sample"
    run(*compiler.split(), "-O2", "-o", program, SOURCES / "sample.c")
    address = call_of(program, "sleep") if "mold" not in compiler else next(
        a for a in functions(program)["hidden"] if len(names(a, "-i", program)) == 3)
    chain = resolve([address], "-li", program)[0][0]
    assert [frame.name for frame in chain] == ["hidden", "middle", "inner"]
    assert [frame.file for frame in chain] == [f"{SOURCES}/sample.{end}" for end in "cch"]
    if "-flto" not in compiler:
        assert_agrees_with_llvm(program, spread(program))
    if compiler == "gcc -gdwarf-5":
        lines = run("addr2line", "-ie", program, hex(address)).stdout.split()
        assert lines == [f"{frame.file}:{frame.line}" for frame in reversed(chain)]


def test_options_leave_out_inlines_or_lines(tmp_path):
    program = tmp_path / "sample"
    run("gcc", "-O2", "-g", "-o", program, SOURCES / "sample.c")
    run("objcopy", "--compress-debug-sections=zstd", program)
    address = call_of(program, "sleep")
    full = resolve([address], "-li", program)[0][0]
    assert len(full) == 3
    assert resolve([address], "-l", program)[0][0] == full[:1]
    assert resolve([address], "-i", program)[0][0] == [Frame(f.name, "", 0) for f in full]
    assert resolve([address], program)[0][0] == [Frame("hidden", "", 0)]


@pytest.mark.parametrize("compiler", [
    "g++ -g -ffunction-sections -Wl,--gc-sections", "clang++ -gdwarf-5",
])
def test_cxx(compiler, tmp_path):
    program = tmp_path / "sample"
    run(*compiler.split(), "-O2", "-o", program, SOURCES / "sample.cc")
    assert_agrees_with_llvm(program, spread(program), depth=6)
    median = next(span for name, span in functions(program).items() if "6median" in name)
    assert names(median[0], "-d", program) == ["shop::Till<int>::median"]


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(flags, tmp_path):
    program = tmp_path / "sample"
    run("rustc", "-O", "-g", *flags, "-o", program, SOURCES / "sample.rs")
    assert_agrees_with_llvm(program, spread(program), depth=6)
    total = next(span for name, span in functions(program).items() if "5total" in name)
    chains, _ = resolve(total, "-di", program)
    assert {chain[0].name for chain in chains} == {"sample::shop::total"}
    assert any(frame.name == "sample::shop::price" for chain in chains for frame in chain)


def test_glibc_with_its_debug_package():
    debug = "/" + build_id_path(LIBC)
    assert_agrees_with_llvm(LIBC, spread(debug), debug)


@pytest.mark.parametrize("flags", [[], ["-li"]])
def test_glibc_has_its_public_names(flags):
    known = {name.partition("@")[0]: span
             for name, span in functions("/" + build_id_path(LIBC)).items()}
    wanted = ["read", "write", "open", "free", "malloc", "clock_nanosleep", "__libc_start_main",
              "pthread_mutex_lock", "poll", "epoll_wait", "__libc_start_call_main", "start_thread"]
    chains, _ = resolve([known[name][5] for name in wanted], *flags, LIBC)
    assert [chain[0].name for chain in chains] == wanted


@pytest.mark.parametrize("flags", [
    ["-ldflags=-s -w"], ["-ldflags=-s -w", "-buildmode=pie"],
    ["-ldflags=-s -w -linkmode=external", "-buildmode=pie"],
    ["-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld", "-buildmode=pie"],
    *(pytest.param([f"-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld={linker}",
                    "-buildmode=pie"], marks=pytest.mark.long) for linker in ("bfd", "mold")),
], ids=["stripped", "pie", "external-pie", "lld-pie", "bfd-pie", "mold-pie"])
@pytest.mark.slow
def test_go_agrees_with_its_runtime(flags, tmp_path):
    program, full = tmp_path / "sample", tmp_path / "full"
    run("go", "build", *flags, "-o", program, SOURCES / "sample.go")
    run("go", "build", *(flag.replace("-s -w", "-w") for flag in flags), "-o", full,
        SOURCES / "sample.go")
    entry, *rows = (line.split("\t") for line in run(program).stdout.splitlines())
    known = functions(full)
    bias = int(entry[0], 16) - known["main.main"][0]
    addresses = [int(row[0], 16) - bias for row in rows]
    chains, _ = resolve(addresses, "-li", program)
    assert len(rows) > 1000 and max(map(len, chains)) >= 4
    for chain, (_, name, file, line) in zip(chains, rows):
        # The runtime leaves out what is between brackets.
        assert re.sub(r"\[.*\]", "[...]", chain[-1].name) == name
        assert chain[-1][1:] == (file, int(line))
    for address, chain in zip(addresses, chains):
        assert address in known.get(chain[0].name + ".abi0", ()) or address in known.get(
            chain[0].name, [address]), chain


def test_go_callers_agree_with_dwarf(tmp_path):
    program = tmp_path / "sample"
    run("go", "build", "-o", program, SOURCES / "sample.go")
    addresses = list(functions(program)["fmt.(*pp).doPrintf"])
    from_table, _ = resolve(addresses, "-li", program)
    run("objcopy", "--rename-section", ".gopclntab=.other", program)
    from_dwarf, _ = resolve(addresses, "-li", program)
    assert from_table == from_dwarf
    assert max(map(len, from_table)) > 1


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold", "-no-pie", "-Wl,-z,now",
    "-fcf-protection -Wl,-z,ibtplt", "-m32", "-m32 -no-pie -fno-pie",
])
def test_plt_stubs(flags, tmp_path):
    program = tmp_path / "sample"
    run("gcc", "-O2", *flags.split(), "-o", program, SOURCES / "sample.c")
    listing = run("objdump", "-d", program).stdout
    stubs = {int(address, 16): name + "@plt"
             for address, name in re.findall(r"^(\w+) <(\w+)[@$]plt>:", listing, re.M)}
    assert "sleep@plt" in stubs.values()
    run("strip", program)
    for inside in 0, 7:
        chains, _ = resolve([address + inside for address in stubs], program)
        assert [chain[0].name for chain in chains] == list(stubs.values())


def test_plt_stub_of_a_function_chosen_at_load_time():
    listing = run("objdump", "-dj", ".plt", LIBC).stdout
    stubs = [int(address, 16) for address in re.findall(r"^(\w+) <\*ABS\*\S+@plt>:", listing, re.M)]
    assert "strlen@plt" in [chain[0].name for chain in resolve(stubs, LIBC)[0]]


def test_a_stripped_function_never_gets_a_neighbours_name(tmp_path):
    library = tmp_path / "libsample.so"
    run("gcc", "-O2", "-shared", "-fPIC", "-o", library, SOURCES / "sample.c")
    known = functions(library)
    run("strip", library)
    addresses = [*known["hidden"], known["main"].stop]
    chains, advice = resolve(addresses, "-li", library)
    assert [chain[0].name for chain in chains] == [f"libsample.so+{a:#x}" for a in addresses]
    assert str(library) in advice and "-dbgsym" in advice
    assert names(known["exported"][-1], library) == ["exported"]


def test_the_loaders_entry_point_has_a_name():
    loader = Path("/lib64/ld-linux-x86-64.so.2").resolve()
    header = run("readelf", "-h", loader).stdout
    entry = int(re.search(r"Entry point address: +(\w+)", header)[1], 16)
    chains, advice = resolve([entry, entry + 7, entry + 8], loader)
    assert [chain[0].name for chain in chains] == ["_start", "_start", "_dl_start_user"]
    assert advice == ""


def test_assembly_without_sizes(tmp_path):
    (tmp_path / "code.s").write_text(".text\n.globl bare\nbare: nop\nlabel: nop; nop\n"
                                     ".type sized, @function\nsized: nop\n.size sized, 1\nnop\n")
    library = tmp_path / "code.so"
    run("gcc", "-shared", "-nostdlib", "-o", library, tmp_path / "code.s")
    end = functions(library)["sized"].stop
    chains, _ = resolve(range(end - 4, end + 1), library)
    assert [chain[0].name for chain in chains] == ["bare"] * 3 + ["sized", f"code.so+{end:#x}"]


def test_vdso():
    chains, advice = resolve(range(0, 8192, 2), "-v")
    assert {"clock_gettime", "gettimeofday"} <= {chain[0].name for chain in chains}
    assert not advice
