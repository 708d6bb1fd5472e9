# SPDX-License-Identifier: GPL-2.0
"""--goroutines, against each version's own dump and debug information."""

import os
import re
from collections import namedtuple
from pathlib import Path

import conda
import pytest
from arch import ARCH
from folded import Profile
from invoke import assert_refused, attempt, reader_only, succeed
from naming import TOP, run

pytestmark = reader_only

SOURCE = TOP / "tests/workloads/goroutines.go"
TABLE = "".join(path.read_text() for path in (TOP / "user/runtimes/go").glob("versions.[ch]"))
OLDEST, NEWEST = (int(re.search(rf"GO_{end} (\d+)", TABLE)[1]) for end in ("OLDEST", "NEWEST"))
DEBIAN = int(re.search(r"go1\.(\d+)", run("go", "version").stdout)[1])
MINORS = [minor if minor == DEBIAN else pytest.param(minor, marks=pytest.mark.long)
          for minor in range(OLDEST, NEWEST + 1)]
LIST = "wtread --once --goroutines --pid $pid"

Goroutine = namedtuple("Goroutine", "reason frames")


def build(minor, output, *flags, source=SOURCE, cgo=False):
    go = "go" if minor == DEBIAN else conda.prefix(f"go=1.{minor}", alone=True) / "bin/go"
    environment = ARCH.go_environment | {"CGO_ENABLED": str(int(cgo)), "GOTOOLCHAIN": "local"}
    environment.pop("GOROOT", None)
    run(go, "build", *flags, "-o", output, source, env=environment)
    return output


def members(program, structure):
    text = run("llvm-dwarfdump", "--name", structure, "--show-children", program).stdout
    return {name: int(offset, 0) for name, offset in re.findall(
        r'DW_TAG_member\s+DW_AT_name\s+\("(\w+)"\)\s+DW_AT_data_member_location\s+\((\w+)\)', text)}


@pytest.mark.parametrize("minor", MINORS)
def test_the_table_agrees_with_the_versions_own_dwarf(minor, tmp_path):
    program = build(minor, tmp_path / "program")
    g = members(program, "runtime.g")
    fields = re.search(r"uint16_t (.*);", TABLE)[1].split(", ")
    row = re.search(rf"{{ {minor}, ([^}}]*) }}", TABLE)[1].split(", ")
    assert dict(zip(fields, map(int, row), strict=True)) == {field: g[field] for field in fields}
    assert max(g[field] for field in fields) + 8 <= int(re.search(r"GO_G_SIZE (\d+)", TABLE)[1])

    inner = {"stack": members(program, "runtime.stack"), "sched": members(program, "runtime.gobuf")}
    fixed = re.findall(r"GO_G_(STACK|SCHED)_(\w+) = (\d+)", TABLE)
    assert len(fixed) == 5
    for part, field, offset in fixed:
        assert g[part.lower()] + inner[part.lower()][field.lower()] == int(offset)
    link = int(re.search(r"GO_G_SCHED_LINK = (-\d+)", TABLE)[1])
    assert g["sched"] + inner["sched"]["lr"] == g["syscallsp"] + link

    ours = {name.lower(): int(value, 0)
            for name, value in re.findall(r"GO_G([A-Z]+) = (\w+)", TABLE)}
    text = run("llvm-dwarfdump", "--regex", "--name", r"^runtime\._G[a-z]+$", program).stdout
    theirs = {name: int(value, 0) for name, value in re.findall(
        r'"runtime\._G(\w+)"\)\n.*\n\s+DW_AT_const_value\s+\((\w+)\)', text)
        if not re.match("scan.|oidCacheBatch", name)}
    assert len(theirs) >= 9 and theirs.items() <= ours.items()


def parse_listing(text):
    """By id, with the frames innermost first. An id that the listing leaves out is negative."""
    found = {}
    for count, reason, ids, frames in re.findall(
            r"^(\d+) goroutines? \[(.*)\]\n    ids? (.*)\n((?:        .*\n)*)", text, re.M):
        stack = []
        for frame, times in re.findall(r"^ +(.*?)(?: \(inlined\))?(?: \((\d+) times\))?$", frames,
                                       re.M):
            stack += [frame] * int(times or 1)
        listed = [number for first, last in re.findall(r"(\d+)-?(\d*)", ids.split()[0])
                  for number in range(int(first), int(last or first) + 1)]
        listed += range(-len(found) - int(count), -len(found) - len(listed))
        found.update(dict.fromkeys(listed, Goroutine(reason, stack)))
    assert sum(map(int, re.findall(r"^Process \d+ has (\d+) goroutine", text, re.M))) == len(found)
    return found


def parse_dump(text):
    found = {}
    for number, reason, body in re.findall(
            r"^goroutine (\d+) \[([^],]*).*\n((?:.+\n)*)", text, re.M):
        frames = []
        for call, path, line in re.findall(r"^(.*)\n\t(\S+):(\d+)", body, re.M):
            name = re.sub(r"\([^()]*\)$| in goroutine \d+$", "", call)
            name = f"[{name}]" if name.startswith("created by") else name
            name = "runtime.gopanic" if name == "panic" else name
            frames.append(f"{name} ({os.path.basename(path)}:{line})")
        found[int(number)] = Goroutine(reason, frames)
    return found


def without_hidden(frames):
    """runtime.Stack() leaves out the runtime's functions, and the wrappers of go and defer."""
    statements = [str(number) for number, line in enumerate(SOURCE.read_text().split("\n"), 1)
                  if re.match(r"\s+(go|defer) (?!func)", line)]
    wrapper = rf"main\..*\.(func|gowrap|deferwrap)[\d.]+ \(goroutines.go:({'|'.join(statements)})\)"
    return [frame for frame in frames if not re.match(rf"runtime\.(?!gopanic)|{wrapper}", frame)]


def assert_agrees_with_the_dump(guest, program):
    job = succeed(guest, f"start {program} 50; asleep; {LIST} --lines")
    ours, theirs = parse_listing(job.stdout), parse_dump(guest.read("dump").decode())
    assert "0% truncated, 0% incomplete" in job.stderr and "warning" not in job.stderr
    assert f", {len(ours)} goroutines;" in job.stderr
    assert "main.main" in ours.pop(1).frames[-3] and theirs.pop(1).reason == "running"
    assert len(theirs) == 62 and len({one.reason for one in theirs.values()}) >= 9

    def comparable(goroutines):
        return sorted((one.reason, without_hidden(one.frames)) for one in goroutines
                      if not one.frames[-1].startswith("[created by runtime."))

    assert comparable(ours.values()) == comparable(theirs.values())
    for number in ours.keys() & theirs.keys():
        assert comparable([ours[number]]) == comparable([theirs[number]])
    assert len(ours.keys() & theirs.keys()) > 12
    assert all(one.frames[-2].startswith("runtime.goexit") for one in ours.values())


@pytest.mark.shape("icount")
@pytest.mark.parametrize("minor", MINORS)
def test_a_stripped_program_agrees_with_its_own_dump(guest, tmp_path, minor):
    guest.write("bare", build(minor, tmp_path / "bare", "-ldflags=-s -w").read_bytes(), 0o755)
    assert_agrees_with_the_dump(guest, "./bare")


@pytest.mark.long
@pytest.mark.shape("icount")
@pytest.mark.parametrize("minor", [DEBIAN, NEWEST])
@pytest.mark.parametrize("flags", [
    ["-buildmode=pie", "-ldflags=-s -w"], ["-gcflags=all=-N -l"],
    ["-buildmode=pie", "-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld=lld"],
], ids=["pie", "unoptimised", "lld"])
def test_other_builds(guest, tmp_path, minor, flags):
    program = build(minor, tmp_path / "program", *flags, cgo="lld" in flags[-1])
    guest.write("program", program.read_bytes(), 0o755)
    assert_agrees_with_the_dump(guest, "./program")


@pytest.mark.long
@pytest.mark.shape("icount")
@pytest.mark.parametrize("minor", [DEBIAN, NEWEST])
def test_goroutines_in_c_and_called_back(guest, tmp_path, minor):
    program = build(minor, tmp_path / "program", source=Path(__file__).with_name("calls_back.go"),
                    cgo=True)
    guest.write("program", program.read_bytes(), 0o755)
    found = parse_listing(succeed(guest, f"start ./program; asleep; {LIST}").stdout).values()
    (in_c,) = (one for one in found if "main.waitInC" in one.frames)
    assert in_c.reason == "syscall" and "[incomplete]" not in in_c.frames
    (back,) = (one for one in found if "main.calledBack" in one.frames)
    assert "main.callC" in back.frames and back.frames.count("[incomplete]") == 1
    assert back.frames.index("[incomplete]") < back.frames.index("runtime.cgocall")
    assert back.frames[-2] == "runtime.goexit"


@pytest.mark.long
@pytest.mark.shape("smp2")
def test_busy_goroutines_are_whole_or_marked(guest):
    profile = Profile.parse(succeed(guest, f"""
        start goroutines busy
        for _ in 1 2 3 4; do {LIST} --format folded --no-inline --thread '[goroutine]'; done
    """).stdout)
    assert profile.count("[created by main.keepBusy]") == 4 * 41
    whole = profile.where("runtime.goexit", mark="complete")
    for stack in profile.without("runtime.goexit", mark="complete"):
        assert stack.mark != "complete" or stack.has("[incomplete]")
    chains = {tuple(frame for frame in stack.frames if re.search("red|blue|meet", frame))
              for stack in whole.where("main.alternate")}
    assert chains <= {(f"main.{colour}Outer", f"main.{colour}Inner", "main.meet")[:depth]
                      for colour in ("red", "blue") for depth in range(4)}
    assert whole.count("main.alternate") >= 60 and whole.where("main.spin")


@pytest.mark.shape("icount")
def test_formats_filters_and_recordings(guest):
    job = succeed(guest, f"""
        start goroutines 50; asleep
        switches() {{ cat /proc/$pid/task/*/status | grep ctxt_switches; }}
        switches >before
        {LIST} -o live.once -o out.wt -o out.folded
        switches | cmp - before
        wtread -i out.wt --once | cmp - live.once
        {LIST} --match 'chan receive' --exclude descend --stack-size 256
    """)
    assert {one.reason for one in parse_listing(job.stdout).values()} == {"chan receive"}
    assert "[truncated]" in job.stdout
    assert Profile.parse(guest.read("out.folded")).count(
        "[created by main.main]", "main.worker", "main.inlinedReceive", "[chan receive]",
        thread="[goroutine]", state="sleeping", mark="complete") == 50


@pytest.mark.shape("icount")
def test_what_cannot_be_listed_is_said(guest):
    assert_refused(attempt(guest, "wtread --goroutines --pid 1"), 2, "--once")
    job = succeed(guest, f"""
        sleep 100 & pid=$!; asleep
        {LIST}
        /usr/bin/sed 's/go1\\.{DEBIAN}/go1.99/g' /opt/bin/goroutines >future; chmod +x future
        start ./future 1; asleep
        {LIST}
    """)
    assert "goroutine" not in job.stdout.replace("goroutines.go", "")
    assert "has no 64-bit Go program" in job.stderr and "built with go1.99" in job.stderr


@pytest.mark.long
@pytest.mark.shape("icount")
def test_a_hundred_thousand_goroutines(guest):
    job = succeed(guest, f"start goroutines 100000; asleep; {LIST} --stats", timeout=900)
    print(job.stderr)
    assert re.search(r"^100000 goroutines \[chan receive\]$", job.stdout, re.M)
    assert "0% truncated, 0% incomplete" in job.stderr
