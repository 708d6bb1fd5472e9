"""Names in what linkers fold or leave to the loader, and in split DWARF."""

import re
import shutil

import pytest

from naming import (ENVIRONMENT, SOURCES, build_id_path, call_of, functions, names, place, resolve,
                    run, split)

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
FOLD = ["-O2", "-g", "-fno-ipa-icf", "-ffunction-sections", "-Wl,--icf=all"]


def choices(address, *arguments):
    (name,) = names(address, *arguments)
    return set(name.split(" or "))


@pytest.mark.parametrize("compiler", [
    "gcc -fuse-ld=lld", "gcc -fuse-ld=gold", "g++ -xc++ -fuse-ld=lld",
    "gcc -fuse-ld=mold -DNO_WEAK",  # it makes the weak symbols of a program strong
])
def test_folded_functions_say_so_and_aliases_do_not(compiler, tmp_path):
    program = tmp_path / "twins"
    run(*compiler.split(), *FOLD, "-o", program, SOURCES / "twins.c")
    run("objcopy", "--remove-section=.comment", program)
    known = {re.sub(r"^_Z\d+(.*)i$", r"\1", name): span
             for name, span in functions(program).items()}
    assert known["wait_for_disk"] == known["wait_for_peer"]
    for flags in "-d", "-dli":
        assert choices(known["wait_for_disk"][1], flags, program) == {"wait_for_disk",
                                                                      "wait_for_peer"}
        assert names(known["save"][1], flags, program) == ["save"]


def test_static_functions_that_the_compiler_folded(tmp_path):
    source, library = tmp_path / "twins.c", tmp_path / "twins.so"
    source.write_text("int sleep(int);\n" + "".join(
        f"static __attribute__((noinline)) int {name}(int time) {{ return sleep(time) + 1; }}\n"
        f"int call_{name}(int time) {{ return {name}(time) * {len(name)}; }}\n"
        for name in ("disk", "network")))
    run("gcc", "-O2", "-shared", "-fPIC", "-o", library, source)
    assert choices(functions(library)["disk"][0], library) == {"disk", "network"}


def test_a_twin_that_only_the_debug_file_lists(tmp_path):
    library, exports = tmp_path / "twins.so", tmp_path / "exports"
    exports.write_text("{ global: wait_for_peer; main; local: *; };")
    run("gcc", *FOLD, "-shared", "-fPIC", "-fuse-ld=lld", f"-Wl,--version-script={exports}", "-o",
        library, SOURCES / "twins.c")
    address = functions(library)["wait_for_peer"][0]
    debug, asking = split(library), ENVIRONMENT | {"RESOLVE_DOUBTS": "1"}
    assert re.match(r"uncertain: .*--icf=all", resolve([address], library, env=asking)[1])
    run("objcopy", f"--add-gnu-debuglink={debug}", library)
    assert names(address, library) == ["wait_for_peer or wait_for_disk"]
    assert resolve([address], library, env=asking)[1] == ""


def test_a_crowd_of_twins_is_cut_short(tmp_path):
    source, library = tmp_path / "crowd.c", tmp_path / "crowd.so"
    source.write_text("".join(f"int get{i}(int *p) {{ return *p; }}\n" for i in range(10)))
    run("gcc", *FOLD, "-shared", "-fuse-ld=lld", "-Wl,-Bsymbolic", "-o", library, source)
    (name,) = names(functions(library)["get7"][0], library)
    assert re.fullmatch(r"(get\d or ){3}others", name)


def test_the_aliases_of_glibc_are_not_taken_for_twins():
    starts = sorted({span.start for span in functions("/" + build_id_path(LIBC)).values()})
    assert [chain[0].name for chain in resolve(starts, LIBC)[0] if " or " in chain[0].name] == []


def build_split(compiler, folder, source="sample.c"):
    """A program of two units, of which the second is the sample; and its twin that is not split."""
    folder.mkdir()
    (folder / "first.c").write_text(
        "static inline int twice(int *x) { return *x > 3 ? x[1] * 2 : x[*x]; }\n"
        "int first(int *x) { int s = 0; while (*x) s += twice(x++); return s; }\n")
    for name, flags in ("whole", []), ("split", ["-gsplit-dwarf"]):
        run(*compiler.split(), *flags, "-O2", "-c", "first.c", SOURCES / source, cwd=folder)
        run(compiler.split()[0], "-o", name, "first.o", "sample.o", cwd=folder)
    return folder / "split", folder / "whole"


def assert_as_if_whole(program, whole):
    addresses = [address for span in functions(whole).values() for address in span][:3000]
    chains, advice = resolve(addresses, "-li", program)
    assert chains == resolve(addresses, "-li", whole)[0]
    assert max(map(len, chains)) >= 3 and not advice


@pytest.mark.parametrize("compiler, packer", [
    ("gcc -gdwarf-5 -ffunction-sections", None),
    ("gcc -gdwarf-4", "dwp"),
    ("clang -gdwarf-5", "llvm-dwp"),
    pytest.param("clang -gdwarf-4 -ffunction-sections", "llvm-dwp", marks=pytest.mark.long),
    pytest.param("gcc -gdwarf-5 -gdwarf64", None, marks=pytest.mark.long),
    pytest.param("g++ -gdwarf-5 -fdebug-types-section", None, marks=pytest.mark.long),
    pytest.param("clang++ -gdwarf-5 -fdebug-types-section", "llvm-dwp", marks=pytest.mark.long),
])
def test_split_dwarf(compiler, packer, tmp_path):
    built = tmp_path / "built"
    program, whole = build_split(compiler, built, "sample.cc" if "++" in compiler else "sample.c")
    assert_as_if_whole(place(program, tmp_path / "installed/split"), whole)

    moved = built.rename(tmp_path / "moved")
    program, whole = moved / "split", moved / "whole"
    assert_as_if_whole(program, whole)

    if packer:
        run(packer, "-o", "split.dwp", "first.dwo", "sample.dwo", cwd=moved)
        for file in moved.glob("*.dwo"):
            file.unlink()
        run("objcopy", f"--add-gnu-debuglink={split(program)}", program)
        assert_as_if_whole(program, whole)


def test_a_dwo_file_of_another_build_is_not_used(tmp_path):
    program, _ = build_split("gcc -g", tmp_path / "built")
    shutil.copy(program.with_name("first.dwo"), program.with_name("sample.dwo"))
    chains, advice = resolve([call_of(program, "sleep")], "-li", program)
    assert [frame.name for frame in chains[0]] == ["hidden"]
    assert ".dwo file is missing or from another build" in advice
