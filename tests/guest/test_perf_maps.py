# SPDX-License-Identifier: GPL-2.0
"""Each switch in docs/names.md on the real runtime, and the summary's advice without it."""

import json
import re
import subprocess
from pathlib import Path

import conda
import pytest
from invoke import reader_only
from naming import ENVIRONMENT, TOP, resolve, run
from scenario import QUICK, play

pytestmark = pytest.mark.long

JAVASCRIPT = """
function awaitForever() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }
function serve() { require("fs").writeSync(1, "ready\\n"); awaitForever(); }
function hot(then) { let sum = 0; for (let i = 0; i < 1e5; i++) sum += i; then(); return sum; }
// With many callees, none is inlined, so a new one does not send hot() back to the interpreter.
for (let i = 0; i < 200; i++) hot(new Function(`return ${i}`));
hot(serve);
"""
PYTHON = """
import time
def await_forever(): time.sleep(9999)
print("ready", flush=True)
await_forever()
"""
CSHARP = """
class Program {
    static void AwaitForever() { System.Threading.Thread.Sleep(9999999); }
    static void Main() { System.Console.WriteLine("ready"); AwaitForever(); }
}
"""
ERLANG = """
-module(busy).
-export([start/0]).
start() -> io:format("ready~n"), spin(0).
spin(N) -> spin((N + 1) band 255).
"""
JAVA = """
class Busy {
    static int mix(int n) { return n * 31 + (n >> 3); }
    public static void main(String[] arguments) throws Exception {
        int sum = 0;
        for (int i = 0; i < 1000000; i++) sum += mix(i);
        System.out.println(sum);
        Thread.sleep(9999999);
    }
}
"""


def switch(runtime):
    """As the documentation gives it."""
    return re.search(rf"^\| {re.escape(runtime)}.* \| `(.*?)`", (TOP / "docs/names.md").read_text(),
                     re.M)[1]


def profile_of(guest, command, wait="asleep"):
    return play(guest, f"""
        start /usr/bin/env HOME=/tmp {command}; {wait}
        wtread {QUICK} --pid $pid -d 1
        kill -KILL $pid
    """, timeout=900)


def assert_the_advice_helps(guest, plain, advised, arguments, *frames, wait="asleep"):
    before = profile_of(guest, f"{plain} {arguments}", wait)
    assert before.profile.where("[jit]+0x*") and not before.profile.where(frames[-1])
    assert re.search(rf"perf-\d+\.map: .* {re.escape(advised)}$", before.summary, re.M)
    command = advised if advised.startswith(plain) else f"{advised} {plain}"
    after = profile_of(guest, f"{command} {arguments}", wait)
    assert after.profile.where(*frames) and "JIT code has no names" not in after.summary


@reader_only
@pytest.mark.shape(conda.SHAPE)
def test_node(guest):
    guest.write("serve.js", JAVASCRIPT.encode())
    # Else hot() may be compiled just in time to be deoptimised, and such a frame has no name.
    assert_the_advice_helps(guest, "node", switch("Node.js"), "--no-opt serve.js", "*hot *",
                            "*~serve *", "*~awaitForever *")


@reader_only
@pytest.mark.shape(conda.SHAPE)
def test_python(guest):
    guest.write("serve.py", PYTHON.encode())
    command = conda.prefix("python=3.12") / "bin" / switch("Python")
    result = profile_of(guest, f"{command} serve.py")
    assert result.profile.where("py::<module>:*", "py::await_forever:*", mark="complete")
    assert "JIT" not in result.summary


@reader_only
@pytest.mark.shape(conda.SHAPE)
def test_dotnet(guest, tmp_path):
    home = conda.prefix("dotnet-sdk") / "lib/dotnet"
    invariant = "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"
    (tmp_path / "Serve.cs").write_text(CSHARP)
    run(home / "dotnet", next(home.glob("sdk/*/Roslyn/bincore/csc.dll")), "-nologo", "Serve.cs",
        *(f"-r:{path}" for path in home.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll")),
        "-out:Serve.dll", cwd=tmp_path, env={**ENVIRONMENT, invariant: "1"})
    framework = next(home.glob("shared/Microsoft.NETCore.App/*"))
    guest.write("Serve.dll", (tmp_path / "Serve.dll").read_bytes())
    guest.write("Serve.runtimeconfig.json", json.dumps({"runtimeOptions": {
        "framework": {"name": framework.parent.name, "version": framework.name}}}).encode())
    assert_the_advice_helps(guest, f"{invariant}=1 {home}/dotnet", switch(".NET"), "Serve.dll",
                            "*Program::Main(*", "*Program::AwaitForever(*", wait="sleep 5")


@reader_only
@pytest.mark.shape(conda.SHAPE)
def test_erlang(guest, tmp_path):
    (tmp_path / "busy.erl").write_text(ERLANG)
    run("erlc", "busy.erl", cwd=tmp_path)
    guest.write("busy.beam", (tmp_path / "busy.beam").read_bytes())
    assert_the_advice_helps(guest, "erl", switch("Erlang"), "+S 1 -noshell -noinput -s busy",
                            "*busy:spin/1", wait="sleep 1")


def test_java(tmp_path):
    """On the host, by the JVM's list of its code: in a profile, HotSpot's tables come first."""
    (tmp_path / "Busy.java").write_text(JAVA)
    with subprocess.Popen(["java", "-Xbatch", "Busy.java"], cwd=tmp_path,
                          stdout=subprocess.PIPE) as java:
        try:
            java.stdout.readline()
            listing = run("jcmd", java.pid, "Compiler.codelist").stdout
            run(*switch("Java").replace("PID", str(java.pid)).split())
            starts = re.findall(r"^\d+ \d+ 0 Busy\.mix\S+ \[\w+, (\w+) - ", listing, re.M)
            chains, advice = resolve([int(start, 16) for start in starts], "-j", java.pid)
        finally:
            java.kill()
            Path(f"/tmp/perf-{java.pid}.map").unlink(missing_ok=True)
    assert {chain[0].name for chain in chains} == {"int Busy.mix(int)"} and not advice
    assert switch("Java") in (TOP / "user/space/generator.c").read_text()
