"""Where debug files are found, and what a bad file in their place can cost."""

import os
import random
import re
import struct
import subprocess
import time
from pathlib import Path

import pytest

from naming import (ENVIRONMENT, SOURCES, TOP, Debuginfod, add_mini_debug_info, build_id,
                    build_id_path, call_of, functions, names, parse_chain, place, resolve, run,
                    split)

CHAIN = ["hidden", "middle", "inner"]
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"


class Target:
    """/bin/sample in a root of its own."""

    def __init__(self, directory, *flags):
        self.root = directory / "root"
        self.program = self.root / "bin/sample"
        self.program.parent.mkdir(parents=True)
        run("gcc", "-O2", "-g", "-rdynamic", *flags, "-o", self.program, SOURCES / "sample.c")
        self.address = call_of(self.program, "sleep")
        self.exported = functions(self.program)["exported"][0]
        self.unnamed = [f"sample+{self.address:#x}"]
        self.arguments = ["-li", "-r", self.root, "/bin/sample"]

    def split(self):
        """Leaves the debug file outside the root."""
        return split(self.program).rename(self.root.parent / "sample.debug")

    def by_id(self):
        path = self.root / build_id_path(self.program)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def dwz(self, link, *flags):
        twin, common = place(self.program, self.root.parent / "twin"), self.root.parent / "common"
        run("dwz", *flags, "-m", common, "-M", link, self.program, twin)
        return common

    def names(self, **options):
        return names(self.address, *self.arguments, **options)


@pytest.fixture
def target(tmp_path):
    return Target(tmp_path)


@pytest.fixture
def server(tmp_path):
    with Debuginfod(tmp_path / "cache") as running:
        yield running


def test_build_id(target):
    debug = target.split()
    assert target.names() == target.unnamed
    place(debug, target.by_id())
    assert target.names() == CHAIN


def test_build_id_in_our_root_serves_a_container(tmp_path):
    place(LIBC, tmp_path / "lib/libc.so.6")
    address = functions("/" + build_id_path(LIBC))["start_thread"][0]
    assert names(address, "-r", tmp_path, "/lib/libc.so.6") == ["start_thread"]


@pytest.mark.parametrize("directory", ["bin", "bin/.debug", "usr/lib/debug/bin"])
@pytest.mark.parametrize("identified", ["sha1", "none"])
def test_debug_link(tmp_path, directory, identified):
    target = Target(tmp_path, f"-Wl,--build-id={identified}")
    debug = place(target.split(), target.root / directory / "sample.debug")
    run("objcopy", f"--add-gnu-debuglink={debug}", target.program)
    assert target.names() == CHAIN

    place(Target(tmp_path / "other", "-O1", f"-Wl,--build-id={identified}").split(), debug)
    assert target.names() == target.unnamed


def test_another_builds_file_under_the_build_id(target, tmp_path):
    target.split()
    place(Target(tmp_path / "other", "-O1").split(), target.by_id())
    assert target.names() == target.unnamed


def test_mini_debug_info(target):
    add_mini_debug_info(target.program, target.split())
    assert target.names() == ["hidden"]


@pytest.mark.parametrize("link, flags", [
    ("/usr/lib/debug/.dwz/common", []), ("../../.dwz/common", []),
    ("/usr/lib/debug/.dwz/common", ["--dwarf-5"]),
])
def test_dwz(target, link, flags):
    common = target.dwz(link, *flags)
    place(target.split(), target.by_id())
    chains, advice = resolve([target.address], *target.arguments)
    assert [frame.name for frame in chains[0]] == ["hidden"] and "dwz file is missing" in advice
    place(common, target.root / "usr/lib/debug/.dwz/common")
    assert target.names() == CHAIN


@pytest.mark.parametrize("prefix", ["", "../" * 20])
def test_dwz_link_cannot_leave_the_root(target, tmp_path, prefix):
    assert target.dwz(f"{prefix}{tmp_path}/common").exists()
    assert target.names() == ["hidden"]


def test_split_dwarf_gives_lines_and_opens_nothing(tmp_path):
    target = Target(tmp_path, "-gsplit-dwarf")
    dwo, = target.root.glob("bin/*.dwo")
    dwo.unlink()
    os.mkfifo(dwo)
    frame, = resolve([target.address], "-li", target.program)[0][0]
    assert frame.name == "hidden" and frame.line


def test_symbolic_links_work_only_inside_the_root(target):
    debug = target.split()
    for outside in debug, "../" * 20 + str(debug), f"/proc/self/root{debug}":
        target.by_id().symlink_to(outside)
        assert target.names() == target.unnamed
        target.by_id().unlink()
    place(debug, target.root / "inside")
    target.by_id().symlink_to("/inside")
    assert target.names() == CHAIN


def make_sparse(path):
    with open(path, "wb") as file:
        file.truncate(1 << 40)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, make_sparse, lambda p: p.symlink_to(p.name)],
                         ids=["fifo", "directory", "terabyte", "loop"])
def test_other_things_in_a_debug_files_place(target, make):
    run("objcopy", f"--add-gnu-debuglink={target.split()}", target.program)
    make(target.by_id())
    make(target.root / "bin/sample.debug")
    assert target.names() == target.unnamed
    assert names(target.exported, *target.arguments) == ["exported"]


def section_header(path, name):
    """The header's offset in the file."""
    index = re.search(rf"\[ *(\d+)\] {re.escape(name)} ", run("readelf", "-SW", path).stdout)[1]
    return struct.unpack_from("<Q", path.read_bytes(), 0x28)[0] + 64 * int(index)


@pytest.mark.parametrize("section", [".symtab", ".strtab", ".debug_info", ".debug_abbrev",
                                     ".debug_line", ".debug_aranges", ".rela.plt"])
@pytest.mark.slow
def test_a_section_of_gigabytes(target, section):
    header = section_header(target.program, section)
    with open(target.program, "r+b") as file:
        file.seek(header + 24)
        file.write(struct.pack("<QQ", 1 << 30, 2 << 30))
        file.truncate(3 << 30)
    assert names(target.exported, *target.arguments)[0] == "exported"


@pytest.mark.parametrize("count, named", [(8100, True), (8200, False)])
def test_the_limit_on_sections(tmp_path, count, named):
    filler = tmp_path / "filler.s"
    filler.write_text("".join(f".section .filler{i}\n.byte 0\n" for i in range(count)))
    target = Target(tmp_path, "-Wa,--noexecstack", filler)
    chains, advice = resolve([target.address], *target.arguments)
    assert [frame.name for frame in chains[0]] == (CHAIN if named else target.unnamed)
    assert ("too large" in advice) != named


def test_a_count_of_millions_of_sections_is_ignored(target):
    with open(target.program, "r+b") as file:
        file.seek(section_header(target.program, ".interp") - 64 + 32)  # the size of section 0
        file.write(struct.pack("<Q", 1 << 24))
        file.seek(0x3c)
        file.write(bytes(2))
        file.truncate(2 << 30)
    assert target.names() == target.unnamed


def test_a_compression_bomb(target, tmp_path):
    (tmp_path / "zeros").write_bytes(bytes(16 << 20))
    run("objcopy", "--update-section", f".debug_info={tmp_path}/zeros", target.program)
    run("objcopy", "--compress-debug-sections", target.program)
    chains, advice = resolve([target.address], *target.arguments)
    assert chains[0][0].name == "hidden" and "too large or corrupt" in advice


def test_corrupt_debug_files_cost_only_their_own_names(target):
    debug = target.split()
    run("objcopy", "--decompress-debug-sections", debug)
    good, path = debug.read_bytes(), target.by_id()
    for seed in range(40):
        chance, data = random.Random(seed), bytearray(good)
        for _ in range(chance.choice([3, 30, 300])):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        path.write_bytes(data if seed % 8 else data[:chance.randrange(len(data))])
        chains, _ = resolve([target.address, target.exported], *target.arguments)
        assert chains[1][0].name == "exported", seed


def test_a_file_that_is_overwritten_lends_no_names(target):
    other = target.program.read_bytes().replace(b"exported", b"stranger")
    os.utime(target.program, (0, 0))
    with subprocess.Popen([TOP / "build/host/resolve", *target.arguments], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          env=ENVIRONMENT) as resolver:
        while Path(f"/proc/{resolver.pid}/syscall").read_text().split()[:2] != ["0", "0x0"]:
            assert resolver.poll() is None
            time.sleep(0.01)  # until it has opened the file, and reads its standard input
        target.program.write_bytes(other)
        answer, advice = resolver.communicate(f"{target.exported:x}\n", 30)
    assert parse_chain(answer)[0].name == f"sample+{target.exported:#x}"
    assert "was changed" in advice


def test_files_that_shrink_between_look_ups(tmp_path):
    library = place(LIBC, tmp_path / "lib/libc.so.6")
    debug = place("/" + build_id_path(LIBC), tmp_path / build_id_path(LIBC))
    known = functions(debug)
    with subprocess.Popen([TOP / "build/host/resolve", "-li", "-r", tmp_path, "/lib/libc.so.6"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env=ENVIRONMENT) as resolver:
        def ask(name):
            print(f"{known[name][0]:x}", file=resolver.stdin, flush=True)
            return parse_chain(resolver.stdout.readline())[0]

        assert ask("__libc_start_call_main").line
        held = [os.readlink(link.path) for link in os.scandir(f"/proc/{resolver.pid}/fd")]
        assert str(debug) not in held
        os.truncate(library, 100)
        os.truncate(debug, 100)
        assert ask("start_thread") == ("start_thread", "", 0)
        resolver.stdin.close()
        assert resolver.wait(30) == 0


def test_debuginfod_serves_the_debug_file_and_its_dwz_file(target, server):
    common = target.dwz("/nowhere")
    server.files = {build_id(target.program): target.split(), build_id(common): common}
    assert target.names() == target.unnamed and not server.requests
    assert target.names(env=server.environment) == CHAIN
    assert target.names(env=server.environment) == CHAIN
    assert len(server.requests) == 2


def test_debuginfod_is_not_asked_for_what_is_here(target, server):
    assert target.names(env=server.environment) == CHAIN
    target.split()
    assert names(target.exported, target.program, env=server.environment) == ["exported"]
    assert not server.requests


def test_debuginfod_without_the_file_or_with_a_wrong_one(target, server, tmp_path):
    target.split()
    assert target.names(env=server.environment) == target.unnamed
    server.files = {build_id(target.program): Target(tmp_path / "other", "-O1").split()}
    server.environment["DEBUGINFOD_CACHE_PATH"] += "2"
    assert target.names(env=server.environment) == target.unnamed
    assert len(server.requests) == 2


@pytest.mark.parametrize("cache", ["DEBUGINFOD_CACHE_PATH", "XDG_CACHE_HOME", "HOME"])
def test_a_silent_debuginfod_server_is_given_up_for_this_run_only(target, server, tmp_path, cache):
    server.files = {build_id(target.program): target.split()}
    del server.environment["DEBUGINFOD_CACHE_PATH"]
    server.environment.pop("XDG_CACHE_HOME", None)
    server.environment.update({"HOME": str(tmp_path), cache: str(tmp_path)})
    server.stalled = True
    chains, advice = resolve([target.address, target.exported], *target.arguments,
                             env={**server.environment, "DEBUGINFOD_TIMEOUT": "1"})
    assert len(server.requests) == 1
    assert [chain[0].name for chain in chains] == [*target.unnamed, "exported"]
    assert "debuginfod server was too slow" in advice
    server.stalled = False
    assert target.names(env=server.environment) == CHAIN


def test_a_debuginfod_reply_without_a_length_may_outlast_the_limit_on_silence(target, server):
    server.files = {build_id(target.program): target.split()}
    server.chunks = 35
    assert target.names(env={**server.environment, "DEBUGINFOD_TIMEOUT": "3"}) == CHAIN


def test_a_debuginfod_download_that_is_cut_off_is_tried_again_by_the_next_run(target, server):
    server.files = {build_id(target.program): target.split()}
    server.chunks = 100
    assert target.names(env={**server.environment, "DEBUGINFOD_MAXTIME": "1"}) == target.unnamed
    server.chunks = 0
    assert target.names(env=server.environment) == CHAIN
