# SPDX-License-Identifier: GPL-2.0
"""Recordings that were made once and must open in every later release.

tests/samples/version1.wt is of the workloads tangle, awaits, lang_cxx and contended in a guest.
version2.wt is of tangle and dozers, under a CPU cap so low that most ticks were skipped.
Never make them again: a new version of the format adds a file beside them.
"""

import gzip
import hashlib
import json
import os
import re
import resource
import struct
import subprocess
import zlib
from collections import Counter
from pathlib import Path

import pytest
import recording_spec

TOP = Path(__file__).resolve().parents[2]
SAMPLE = TOP / "tests/samples/version1.wt"
SAMPLE_SHA256 = "26948e33bb6b2f0977f3d88a6578826e056515202a238cea60ad84204d6e189d"
SAMPLE2 = TOP / "tests/samples/version2.wt"
SAMPLE2_SHA256 = "ea8c60000d85c7da5a6ad04e11b3f7bc4c1534e984c7720a6b96ada7119bef3f"


def wtread(*arguments, status=0, stdout=subprocess.PIPE, **options):
    result = subprocess.run([TOP / "wtread", *arguments], stdout=stdout, stderr=subprocess.PIPE,
                            timeout=60, **options)
    assert result.returncode == status, result.stderr
    return (result.stdout or b"").decode(), result.stderr.decode()


def counts(folded):
    lines = (line.rsplit(" ", 1) for line in folded.splitlines())
    return Counter({stack: int(count) for stack, count in lines})


def test_the_samples_are_untouched():
    assert hashlib.sha256(SAMPLE2.read_bytes()).hexdigest() == SAMPLE2_SHA256
    assert hashlib.sha256(SAMPLE.read_bytes()).hexdigest() == SAMPLE_SHA256


def test_it_opens_whole_and_as_the_documentation_says():
    folded, summary = wtread("-i", SAMPLE, "--no-demangle")
    assert re.fullmatch(r"wtread: 34 threads, 317 ticks in 3.17 s.* 0% lost.*\n", summary)
    assert counts(folded).total() == 10104
    assert counts(folded) == recording_spec.decode(SAMPLE.read_bytes())[0]


def summary_and_stats(*recordings):
    messages = wtread("-i", "-", "--stats", input=b"".join(recordings))[1]
    return messages, json.loads(messages.splitlines()[-1])


def test_version_2_gives_the_health_that_the_live_run_gave():
    data = SAMPLE2.read_bytes()
    folded, health = recording_spec.decode(data)
    assert counts(wtread("-i", SAMPLE2, "--no-demangle")[0]) == folded
    assert recording_spec.end_tick(data) == 750
    summary, stats = summary_and_stats(data)
    assert ("15 threads, 750 ticks in 3.00 s, 25.3 Hz achieved of 250; "
            "78.7% lost in the 8 threads that ran (42.0% of all)") in summary
    assert "lost: 89.9% of ticks were skipped, for the module's CPU cap or a late timer" in summary
    assert health.items() <= stats.items() and tuple(health) == recording_spec.COUNTERS[:8]
    live = {"ticks_skipped": 674, "lost_torn": 11, "lost_budget": 4709, "rate_achieved": 25.333}
    assert live.items() <= stats.items()
    assert summary_and_stats(data, data)[1]["ticks_skipped"] == 2 * 674


def test_a_rate_that_is_not_known_for_every_tick_is_not_invented():
    old = SAMPLE.read_bytes()
    new = pack(sized(recording_spec.SESSION, b"\x64" + bytes(7)),
               sized(recording_spec.HEALTH, b"\3\x32\5") + bytes([recording_spec.TICK, 50]))
    assert summary_and_stats(new)[1]["rate_achieved"] == 90
    for recordings in [old], [old, new], [new, old]:
        summary, stats = summary_and_stats(*recordings)
        assert "rate achieved not recorded" in summary and stats["rate_achieved"] is None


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


@pytest.mark.parametrize("name, digest", [
    ("folded", "5fbb882f44d22d0a"),
    ("report", "100d5237df35785a"),
    ("waits", "cfb2e02f35c5de20"),
    ("once", "f60dd0ae391c1bb2"),
    ("flamegraph", "eb5ff590b74c3fa9"),
    ("pprof", "8f744102a875eb1f"),
    ("firefox", "218808381cd64cfc"),
    ("script", "a9f257bee6d418cb"),
])
def test_every_format_keeps_its_bytes(name, digest, converted):
    """Except for the page's, these digests are of what wtread 0.1.0 wrote, and must stay."""
    for path in SAMPLE, converted:
        data = subprocess.check_output([TOP / "wtread", "-qi", path, "--blame", "--format", name])
        data = gzip.decompress(data) if name == "pprof" else data
        if name == "flamegraph":  # the profile, without the code that draws it
            data = data.split(b"type=application/json>")[1].split(b"</script>")[0]
        assert hashlib.sha256(data).hexdigest()[:16] == digest


@pytest.fixture
def converted(tmp_path):
    wtread("-i", SAMPLE, "-o", tmp_path / "converted.wt")
    return tmp_path / "converted.wt"


def leb(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + leb(number >> 7)


def sized(kind, fields):
    return bytes([kind]) + leb(len(fields)) + fields


def pack(*blocks):
    """A version 2 file."""
    def checked(data):
        return data + struct.pack("<I", zlib.crc32(data))
    data = checked(b"\x89WTS\r\n\x1a\n\2\0\0\0")
    for sequence, raw in enumerate(blocks):
        stored = recording_spec.zstd(raw, f"--stream-size={len(raw)}")
        data += checked(struct.pack("<4I", sequence, len(stored), len(raw), zlib.crc32(stored)))
        data += stored
    return data


def test_records_and_fields_of_a_later_release_are_skipped():
    def later(kind, fields):
        return sized(kind, fields + b"\xff new\0") + sized(0x7F, bytes(range(256))) + sized(64, b"")

    unknown_flag, unknown_counter, sleeping = 1 << 9, 1 << 40, 2
    data = pack(
        sized(recording_spec.SESSION, b"\x64\0\0\0" + leb(unknown_flag) + b"\0\0\0arm64\0"),
        later(recording_spec.STRING, b"main\0")
        + later(recording_spec.FRAME, b"\1\0\0\0\0\0" + leb(unknown_flag))
        + later(recording_spec.STACK, b"\0\0\1\1")
        + later(recording_spec.THREAD, b"\3\7\0worker\0")
        + bytes([128 | 1 | 2, 0, 1, sleeping, recording_spec.TICK, 50])
        + later(recording_spec.HEALTH, leb(3 | unknown_counter) + b"\x32\5\1")
        + later(recording_spec.EXIT, b"\3")
        + later(recording_spec.FORGET, b""),
        sized(recording_spec.END, b"\x32\0 new"))
    assert wtread("-qi", "-", input=data) == ("worker;main;[sleeping] 50\n", "")
    copy = subprocess.check_output([TOP / "wtread", "-qi", "-", "--format=recording"], input=data)
    assert recording_spec.decode(copy) == recording_spec.decode(data)
    assert recording_spec.decode(copy)[1] == {"module_ticks": 50, "ticks_skipped": 5}


@pytest.mark.parametrize("record", [b"\x7f\x09short", sized(recording_spec.THREAD, b"\0\7")])
def test_a_record_cannot_reach_past_its_block_or_its_size(record):
    data = pack(sized(recording_spec.SESSION, b"\x64" + bytes(7)), record + bytes(2))
    assert "a record is cut short" in wtread("-i", "-", input=data, status=1)[1]


def test_the_last_block_alone_gives_the_end(converted):
    assert recording_spec.end_tick(converted.read_bytes()) == 317


def test_joined_recordings_are_read_in_turn(tmp_path, converted):
    old, new, joined = SAMPLE.read_bytes(), converted.read_bytes(), tmp_path / "joined.wt"
    once = counts(wtread("-i", SAMPLE)[0])
    joined.write_bytes(old + new + old)
    for folded, messages in wtread("-i", joined), wtread("-i", "-", input=new + old + new):
        assert counts(folded) == once + once + once
        assert "holds 3 recordings that do not follow on" in messages
    cut = counts(wtread("-i", "-", input=old[:-100])[0])
    folded, messages = wtread("-i", "-", input=old[:-100] + new)
    assert counts(folded) == cut + once
    assert "cut short" in messages and "damage" not in messages


def test_the_joined_files_of_a_rotation_are_the_whole_run(tmp_path):
    wtread("-i", SAMPLE, "--every", "1s", "-o", tmp_path / "%S.wt")
    parts = [path.read_bytes() for path in sorted(tmp_path.iterdir())]
    assert len(parts) == 4
    for name in "report", "waits":
        options = "--blame", "--format", name
        assert wtread("-i", "-", *options, input=b"".join(parts)) == wtread("-i", SAMPLE, *options)


def test_joined_recordings_of_two_frequencies_name_the_split():
    first = SAMPLE.read_bytes()
    second = pack(sized(recording_spec.SESSION, b"\x0a" + bytes(7)))
    _, message = wtread("-i", "-", input=first + second, status=1)
    assert "frequencies differ" in message
    assert f"head -c {len(first)} and tail -c +{len(first) + 1}" in message
