# SPDX-License-Identifier: GPL-2.0
"""A recording that was made once and must open in every later release.

tests/samples/version1.wt is of the workloads tangle, awaits, lang_cxx and contended in a guest.
Never make it again: a new version of the format adds a file beside it.
"""

import hashlib
import os
import re
import resource
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import recording_spec

TOP = Path(__file__).resolve().parents[2]
SAMPLE = TOP / "tests/samples/version1.wt"
SAMPLE_SHA256 = "26948e33bb6b2f0977f3d88a6578826e056515202a238cea60ad84204d6e189d"


def wtread(*arguments, status=0, stdout=subprocess.PIPE, **options):
    result = subprocess.run([TOP / "wtread", *arguments], stdout=stdout, stderr=subprocess.PIPE,
                            timeout=60, **options)
    assert result.returncode == status, result.stderr
    return (result.stdout or b"").decode(), result.stderr.decode()


def counts(folded):
    lines = (line.rsplit(" ", 1) for line in folded.splitlines())
    return Counter({stack: int(count) for stack, count in lines})


def test_the_sample_is_untouched():
    assert hashlib.sha256(SAMPLE.read_bytes()).hexdigest() == SAMPLE_SHA256


def test_it_opens_whole_and_as_the_documentation_says():
    folded, summary = wtread("-i", SAMPLE, "--no-demangle")
    assert re.fullmatch(r"wtread: 34 threads, 317 ticks in 3.17 s.* 0% lost.*\n", summary)
    assert counts(folded).total() == 10104
    assert counts(folded) == recording_spec.folded(SAMPLE.read_bytes())


@pytest.mark.parametrize("options, text", [
    ("--format report", "sh tour on guest, 2026-12-25 08:48:09.865 UTC"),
    ("--format report", "service=tour, zone=a"),
    ("--format waits", "3.130 s  file-222/225  sleeping in flock on /tmp/awaits.lock"),
    ("--format waits", "in recvfrom on tcp 127.0.0.1:52482->127.0.0.1:55629"),
    ("--once -d 1", "right-221/227 waits for futex 0x557ce81c3220, held by left-221/226"),
    ("--blame --no-kernel --thread middle", ";[sleeping];[held by head];clone3;"),
    ("--state stopped --lines", "thread::join;__pthread_clockjoin_ex (pthread_join_common.c:102)"),
])
def test_it_keeps_every_field(options, text):
    assert text in wtread("-i", SAMPLE, *options.split())[0]


def test_a_cut_copy_opens_with_a_warning(tmp_path):
    cut, mended = tmp_path / "cut.wt", tmp_path / "mended.wt"
    cut.write_bytes(SAMPLE.read_bytes()[:-100])
    folded, messages = wtread("-i", cut)
    assert "cut.wt is cut short" in messages
    assert 6000 < counts(folded).total() < 10104
    assert counts(folded) <= counts(wtread("-i", SAMPLE)[0])
    wtread("-i", cut, "-o", mended)
    assert wtread("-q", "-i", mended) == (folded, "")


def ticks(*options):
    return sum(counts(wtread("-i", SAMPLE, *options)[0]).values())


def test_expressions_see_holders():
    held = ticks("--blame", "--match", "held by")
    assert held and held + ticks("--blame", "--exclude", "held by") == ticks()


def test_two_thresholds_are_alternatives():
    assert ticks("--slower-than=100ms", "--slower-than=3s") == ticks("--slower-than=100ms")
    assert ticks("--slower-than=3s") < ticks("--slower-than=100ms")


def test_the_total_of_waits_is_what_passed_the_filters():
    filters = "--blame", "--thread", "contended", "--match", "compute", "--state", "sleeping"
    text, _ = wtread("-i", SAMPLE, "--format", "waits", *filters)
    totals = re.findall(r"^ +([0-9.]+) s +\d+ +[0-9.]+ s ", text, re.MULTILINE)
    assert round(100 * sum(map(float, totals))) == ticks(*filters) > 0


def test_recovery_on_a_full_disk_loses_nothing(tmp_path):
    left = SAMPLE.read_bytes()
    (tmp_path / "run.wt.part").write_bytes(left)
    _, message = wtread("-i", "run.wt.part", "-o", "run.wt", status=1, cwd=tmp_path,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert "is now in run.wt.part.1" in message and "File too large" in message
    assert (tmp_path / "run.wt.part.1").read_bytes() == left


def test_it_can_come_through_a_pipe():
    assert wtread("-i", "-", input=SAMPLE.read_bytes()) == wtread("-i", SAMPLE)


def test_a_pager_may_leave_early_but_not_a_copy():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert wtread("-q", "-i", SAMPLE, "--format", "report", stdout=pipe) == ("", "")
        _, message = wtread("-i", SAMPLE, "--format", "recording", stdout=pipe, status=1)
    assert "Broken pipe" in message
