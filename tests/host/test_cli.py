# SPDX-License-Identifier: GPL-2.0
"""The command line, its help, its manual page and its completion. Nothing here starts a capture."""

import re
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
OPTIONS = set(re.findall(r'\{ "([a-z-]+)", (?:no|required)_argument',
                         (TOP / "user/cli/options.c").read_text()))


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wtread(*arguments, stdout=subprocess.PIPE):
    return subprocess.run([TOP / "wtread", *arguments], stdout=stdout, stderr=subprocess.PIPE,
                          stdin=subprocess.DEVNULL, text=True, timeout=30)


def assert_refused(result, status, *words):
    assert result.returncode == status, result.stderr
    assert not result.stdout
    assert re.fullmatch(r"wtread: [^\n]+\n", result.stderr)
    for word in words:
        assert word in result.stderr


def long_options_in(text):
    return set(re.findall(r"--([a-z][a-z-]+)", text))


@pytest.mark.parametrize("option", ["-V", "--version"])
def test_version(option):
    result = wtread(option)
    assert (result.returncode, result.stdout) == (0, f"wtread {(TOP / 'VERSION').read_text()}")


@pytest.mark.parametrize("option", ["-h", "--help"])
def test_help_lists_every_option_within_80_columns(option):
    result = wtread(option)
    assert (result.returncode, result.stderr) == (0, "")
    assert long_options_in(result.stdout) == OPTIONS and len(OPTIONS) > 30
    assert max(map(len, result.stdout.splitlines())) <= 80


def test_help_on_a_full_disk_fails():
    with open("/dev/full", "w") as full:
        assert_refused(wtread("--help", stdout=full), 1, "No space")


def test_manual_page_is_clean_and_complete():
    page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n",
                           TOP / "docs/wtread.1"], capture_output=True, text=True, check=True)
    assert page.stderr == ""
    assert long_options_in(page.stdout) == OPTIONS
    counters = re.findall(r'\{ "([a-z_]+)", ', (TOP / "user/cli/summary.c").read_text())
    assert counters and set(counters) <= set(re.findall(r"\w+", page.stdout))


@pytest.mark.parametrize("arguments, words", [
    ("", ["nothing to profile", "--pid"]),
    ("--", ["nothing to profile"]),
    ("-a --top --once", ["--top", "--once"]),
    ("-i x.wt --top", ["--top", "--input"]),
    ("-a --top --format report", ["--top needs standard output", "-o FILE"]),
    ("-a --title x --no-titles", ["--title", "--no-titles"]),
    ("-a --keep-size 1G", ["--keep-size", "--every"]),
    ("-a --every 1m --keep-size 500 -o %s.wt", ["--keep-size", "out of range"]),
    ("--frob", ["'--frob'", "--help"]),
    ("-x", ["'-x'"]),
    ("--no", ["ambiguous"]),
    ("--pid", ["--pid needs a value"]),
    ("-p 1 -F", ["--frequency needs a value"]),
    ("-p 1 --once=yes", ["--once takes no value"]),
    ("1234", ["--pid 1234"]),
    ("make -j8", ["put -- before"]),
    ("-p nginx", ["pidof nginx"]),
    ("-p 0", ["--pid", "'0'"]),
    ("-p -1", ["--pid", "'-1'"]),
    ("-p 12x", ["--pid", "'12x'"]),
    ("-p 4294967297", ["--pid"]),
    ("-p ,", ["--pid", "empty"]),
    ("-p " + ",".join(map(str, range(1, 1026))), ["1024", "--cgroup"]),
    ("-p 1 -F 0", ["--frequency", "10000"]),
    ("-p 1 -F 10001", ["--frequency", "10000"]),
    ("-p 1 -F fast", ["--frequency", "'fast'"]),
    ("-p 1 -d 0", ["--duration"]),
    ("-p 1 -d -1", ["--duration"]),
    ("-p 1 -d 3parsecs", ["--duration"]),
    ("-p 1 --stack-size 9M", ["--stack-size", "8M"]),
    ("-p 1 --stack-size 0", ["--stack-size"]),
    ("-p 1 --buffer-size 1k", ["--buffer-size", "64K"]),
    ("-p 1 --state asleep", ["--state", "sleeping", "off-cpu"]),
    ("-p 1 --syscall fsink", ["--syscall", "fsink"]),
    ("-p 1 --match (", ["--match"]),
    ("-p 1 --unwinder gdb", ["libdw", "libunwind"]),
    ("-p 1 --format svg", ["flamegraph", "folded"]),
    ("-p 1 --format pprof --format folded", ["two formats"]),
    ("-p 1 -o a -o b --format pprof", ["before its -o"]),
    ("-p 1 --output=", ["--output", "empty"]),
    ("-p 1 --label novalue", ["--label"]),
    ("-p 1 --keep 3 -o a", ["--every"]),
    ("-p 1 --every 1m --keep 0 -o %M", ["--keep"]),
    ("-p 1 --all", ["more than one target"]),
    ("--all -i a.wt", ["more than one target"]),
    ("--cgroup a --cgroup b", ["twice"]),
    ("-p 1 --user nobody", ["--user", "COMMAND"]),
    ("-p 1 --once -d 1", ["--once", "--duration"]),
    ("-i a.wt --every 1m --keep 1 -o %M.wt", ["--keep", "--input"]),
    ("-i a.wt -F 10", ["--frequency", "--input"]),
], ids=lambda value: value[:40] if isinstance(value, str) else "")
def test_bad_usage(arguments, words):
    assert_refused(wtread(*arguments.split()), 2, *words)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("options, word", [
    ("-F 0", "--frequency"),
    ("--once", "--once"),
    ("-p 1", "more than one target"),
    ("--user no-such-user", "no-such-user"),
    ("-o missing/out", "missing/out"),
])
def test_our_failure_is_125_and_the_command_does_not_run(options, word):
    assert_refused(wtread(*options.split(), "--", "touch", "ran"), 125, word)
    assert not list(Path().iterdir())


def test_an_error_stays_one_line():
    assert_refused(wtread("-p", "1", "-F", "1\n\033[2J"), 2, "1??[2J")


def test_values_are_forgiving():
    """Each is accepted, so the run gets as far as its output."""
    result = wtread("-p", " 1, 2\n3 1", "-d", "1.5 S", "--stack-size", "64k", "--state",
                    "IOWait, Off-CPU", "--unwinder", "LibUnwind", "--format", "PPROF",
                    "--buffer-size=1MiB", "-o", "missing/out")
    assert_refused(result, 1, "missing/out")


def test_a_failed_run_keeps_the_existing_output():
    Path("out.folded").write_text("precious\n")
    assert_refused(wtread("-i", "absent.wt", "-o", "out.folded"), 1, "absent.wt")
    assert_refused(wtread("-p", "1", "-o", "out.folded", "-o", "missing/out"), 1, "missing/out")
    assert [path.read_text() for path in Path().iterdir()] == ["precious\n"]


@pytest.mark.parametrize("arguments, warned", [
    ("-o missing/a.SVG", True), ("-o missing/a.json", True), ("-o missing/a.firefox.json", False),
    ("--format firefox -o missing/a.json", False), ("-o missing/out.1", False),
])
def test_a_misleading_ending_is_pointed_out(arguments, warned):
    assert ("gets folded text" in wtread("-p", "1", *arguments.split()).stderr) == warned


def test_help_manual_and_completion_know_every_format():
    formats = set(re.findall(r'^\t\{ "(\w+)",', (TOP / "user/formats/format.c").read_text(), re.M))
    assert complete("--format", "") == formats
    assert set(re.findall(r"^  (\w+) +\.", wtread("--help").stdout, re.M)) == formats
    manual = (TOP / "docs/wtread.1").read_text()
    assert set(re.findall(r'^\.BR (\w+) " \(\.', manual, re.M)) == formats


def test_a_directory_is_not_a_cgroup(tmp_path):
    assert_refused(wtread("--cgroup", tmp_path), 1, "cgroup v2")


def complete(*words):
    script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _wtread; echo "${COMPREPLY[@]}"'
    result = subprocess.run(["bash", "-c", script, TOP / "packaging/wtread.bash", "wtread", *words],
                            capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return set(result.stdout.split())


def test_completion_offers_every_option():
    assert complete("--") == {f"--{option}" for option in OPTIONS}


@pytest.mark.parametrize("words, offers", [
    (["--no-d"], {"--no-demangle"}),
    (["--state", "iowait,run"], {"iowait,running", "iowait,runnable"}),
    (["--unwinder", "="], {"libdw", "libunwind"}),
    (["--format", "=", "fl"], {"flamegraph"}),
    (["-i", ""], {"run.wt", "old"}),
    (["-o", "n"], {"notes"}),
    (["-F", ""], set()),
    (["-q", "--", "sha256su"], {"sha256sum"}),
    (["--", "cat", "no"], {"notes"}),
])
def test_completion_of_values(words, offers):
    Path("run.wt").touch()
    Path("notes").touch()
    Path("old").mkdir()
    assert complete(*words) == offers


def test_completion_of_pids():
    assert "7,1" in complete("--pid", "7,1")


@pytest.mark.parametrize("option", ["--format", "--state", "--syscall", "--unwinder"])
def test_wtread_accepts_what_is_offered(option):
    offers = complete(option, "")
    assert offers
    for offer in offers:
        assert_refused(wtread("-p", "1", option, offer, "-o", "missing/out"), 1, "missing/out")
