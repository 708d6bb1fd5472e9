# SPDX-License-Identifier: GPL-2.0
"""One output's trouble is not the others'. tests/guest/test_trouble.py has the live cases."""

import fcntl
import json
import os
import subprocess
import termios
import time
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
REPLAY = [TOP / "wtread", "-q", "-i", TOP / "tests/samples/version1.wt"]


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wait_for(name):
    end = time.monotonic() + 60
    while not Path(name).exists():
        assert time.monotonic() < end, f"{name} was held up"
        time.sleep(0.02)


def test_stalled_outputs_hold_up_no_other_and_lose_nothing():
    """A full pipe, a stopped terminal and a FIFO without a reader, all ahead of a file."""
    folded = subprocess.run(REPLAY, stdout=subprocess.PIPE, check=True).stdout
    pipe, pipe_end = os.pipe()
    assert fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096) < len(folded)
    terminal, terminal_end = os.openpty()
    termios.tcflow(terminal_end, termios.TCOOFF)
    os.mkfifo("fifo")
    reader = subprocess.Popen([*REPLAY, "-o", "-", "-o", os.ttyname(terminal_end), "-o", "fifo",
                               "-o", "last.html"], stdout=pipe_end)
    try:
        os.close(pipe_end)
        wait_for("last.html")
        termios.tcflow(terminal_end, termios.TCOON)
        shown = b""
        while shown.count(b"\n") < folded.count(b"\n"):
            shown += os.read(terminal, 65536)
        assert shown.replace(b"\r\n", b"\n") == Path("fifo").read_bytes() == folded
        with open(pipe, "rb") as piped:
            assert piped.read() == folded
        assert reader.wait(60) == 0
    finally:
        reader.kill()
        os.close(terminal)
        os.close(terminal_end)


def test_every_output_that_failed_is_named():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*REPLAY, "-o", "-", "-o", "/dev/full", "-o", "a.txt"], stdout=full,
                                stderr=subprocess.PIPE, text=True, timeout=60)
    assert result.returncode == 1 and os.listdir() == ["a.txt"]
    assert "write standard output" in result.stderr and "write /dev/full" in result.stderr


@pytest.mark.parametrize("ticks", [10_000, 100_000], ids=["usual", "ten times"])
def test_memory_that_runs_out_in_one_output_costs_no_other(ticks):
    subprocess.run([TOP / "build/host/long_recording", "in.wt", str(ticks)], check=True)
    result = subprocess.run(["prlimit", f"--as={48 << 20}", TOP / "wtread", "-i", "in.wt",
                             "-o", "dear.firefox.json", "-o", "cheap.folded", "-o", "copy.wt"],
                            stderr=subprocess.PIPE, text=True, timeout=120)
    assert result.returncode == 1
    assert "gave up on dear.firefox.json: it needs more memory than the limit" in result.stderr
    assert sorted(os.listdir()) == ["cheap.folded", "copy.wt", "in.wt"]
    assert Path("copy.wt").read_bytes() == Path("in.wt").read_bytes()
    lines = Path("cheap.folded").read_text().splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == 100 * ticks


def test_a_capture_without_a_recording_ends_while_its_output_still_fits():
    result = subprocess.run(["prlimit", f"--as={48 << 20}", TOP / "build/host/long_recording",
                             "a.firefox.json", "100000"], stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "ended early to save a.firefox.json" in result.stderr
    assert len(json.loads(Path("a.firefox.json").read_text())["threads"]) == 100
