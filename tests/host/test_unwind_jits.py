# SPDX-License-Identifier: GPL-2.0
"""The code that real compilers generate at run time. make test-unwind includes the long tests.

In a burst the tracer steps, and so checks each caller against the calls that were made.
"""

import json
import os

import conda
import pytest
from test_unwind import SOURCES, marked, run, through, trace, tracer  # noqa: F401

JAVASCRIPT = """
const fibonacci = n => n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
function words(count) {
    const all = new Map();
    for (let i = 0; i < count; i++) all.set("k" + i, [i].map(x => x + 1));
    return [...all.keys()].filter(key => /1.*2/.test(key)).sort();
}
console.log("ready");
for (;;) { fibonacci(22); words(2000); }
"""
PYTHON = """
def leaf(n): return n + 1
print("ready", flush=True)
while True: sum(map(leaf, range(1000)))
"""
PYPY = """
def digits(n): return n if n < 2 else digits(n // 7) + 1
def mixes():
    total = 0
    for i in range(10000): total += i * i % 11 if i % 3 else digits(i)
for _ in range(100): mixes()
print("ready", flush=True)
while True: mixes()
"""
GREENLETS = """
import greenlet
def descend(depth): return sum(map(descend, [depth - 1])) if depth else main.switch() or 0
def forever():
    while True: descend(5)
main, other = greenlet.getcurrent(), greenlet.greenlet(forever)
print("ready", flush=True)
def switch_at(depth): return sum(map(switch_at, [depth - 1])) if depth else other.switch() or 0
switch_at(6)
while True: switch_at(0), switch_at(9)
"""
ERLANG = """
io:format("ready~n"), (fun Loop() -> lists:sort(lists:reverse(lists:seq(1, 9999))), Loop() end)().
"""


def in_generated_code(walks):
    return [walk for walk in walks if any(name.startswith("[jit]") for name in walk.frames)]


def assert_nearly_whole(walks, root="main", percent=99):
    generated = in_generated_code(walks)
    whole = through([walk for walk in generated if walk.end == "outermost frame"], root)
    print(f"{len(whole)} of {len(generated)} whole")
    assert len(generated) >= 20
    assert len(whole) == len(generated) - len(marked(generated))
    assert 100 * len(whole) >= percent * len(generated), marked(generated)[:5]


def test_luajit():
    assert_nearly_whole(trace("burst", 20, "luajit", SOURCES / "busy.lua"), "lua_pcall", 95)


@pytest.mark.long
def test_node():
    assert_nearly_whole(trace("burst", 50, "node", "-e", JAVASCRIPT), "__libc_start_main")


@pytest.mark.long
def test_pypy():
    """Its traces go on in others by computed jumps, and the last stretch before one is marked."""
    assert_nearly_whole(trace("burst", 400, "pypy3", "-c", PYPY), "__libc_start_main", 80)


@pytest.mark.long
def test_pcre(tmp_path):
    (tmp_path / "text").write_text("abcab ccba baacb 12 cabbac\n" * 100000)
    walks = trace("burst", 20, "sh", "-c", 'echo; exec grep -qP "$@"', "sh",
                  r"(\w+a)+?(b|c){3}\d\d(=|_)", *[tmp_path / "text"] * 1000)
    assert_nearly_whole(walks, "__libc_start_main")


@pytest.mark.long
@pytest.mark.parametrize("version", ["3.12", "3.13", "3.14"])
def test_pythons_trampolines(version):
    python = conda.prefix(f"python={version}") / "bin/python3"
    # The map is not wanted, and without it the trampolines keep the name [jit].
    script = f"import os; os.unlink(f'/tmp/perf-{{os.getpid()}}.map')\n{PYTHON}"
    assert_nearly_whole(trace("burst", 10, python, "-X", "perf", "-c", script), "_start", 100)


@pytest.mark.long
def test_dotnet(tmp_path):
    home = conda.prefix("dotnet-sdk") / "lib/dotnet"
    version = next((home / "shared/Microsoft.NETCore.App").iterdir()).name
    libraries = next(home.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*"))
    run(home / "dotnet", next(home.glob("sdk/*/Roslyn/bincore/csc.dll")), "-nologo", "-optimize",
        *(f"-r:{libraries}/System.{name}.dll"
          for name in "Runtime Console Linq Collections".split()),
        f"-out:{tmp_path}/Busy.dll", SOURCES / "Busy.cs",
        env={**os.environ, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"})
    (tmp_path / "Busy.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "framework": {"name": "Microsoft.NETCore.App", "version": version},
        "configProperties": {"System.Globalization.Invariant": True}}}))
    walks = trace("burst", 50, home / "dotnet", tmp_path / "Busy.dll")
    assert_nearly_whole(walks, "coreclr_execute_assembly")


@pytest.mark.long
def test_erlang_is_marked():
    """Its processes have stacks of their own, whose first return address is generated code."""
    walks = in_generated_code(trace("sample", 100, "erl", "-noshell", "+S", 1, "-eval", ERLANG))
    assert len(marked(walks)) == len(walks) > 20
    assert max(len(walk.frames) for walk in walks) > 2


@pytest.mark.long
def test_greenlets_are_whole_or_between_two_frames():
    walks = trace("sample", 500, "/usr/bin/python3", "-c", GREENLETS)
    assert {walk.end for walk in marked(walks)} == {"between two frames"}
    roots = {walk.frames[0] for walk in walks if walk not in marked(walks)}
    assert len(roots) == 2 and "_start" in roots and "inner_bootstrap" in max(roots - {"_start"})
