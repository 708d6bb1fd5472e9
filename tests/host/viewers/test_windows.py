"""Several recordings as one timeline, and --from and --to."""

import fcntl
import json
import os
import shutil

import pytest

from consumers import ROOT
from incident import MINUTE, refusal, save, ticks_by, wtread
from scene import Scene

# Central Europe, with no need for a time zone database.
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
HOUR = 60 * MINUTE


def clock(steps, ticks=MINUTE, **session):
    """One thread is in the function "N" during step N. Another sleeps throughout."""
    scene = Scene("server", **session)
    thread = scene.thread("clock")
    for step in range(steps):
        thread.spend(ticks, "running", [str(step)])
    scene.thread("sleeper").spend(steps * ticks, "sleeping", ["nap"], syscall="read")
    return scene


def steps(*arguments, warning="", **how):
    folded, messages = wtread("--thread=clock", *arguments, **how)
    assert warning in messages and bool(warning) == bool(messages), messages
    return {int(step): ticks for step, ticks in ticks_by(1, folded).items()}


def minutes(*numbers):
    return dict.fromkeys(numbers, MINUTE)


@pytest.fixture(scope="module")
def rotated(tmp_path_factory):
    """Ten files from 14:00 in Berlin, and whole.wt beside their folder."""
    top = tmp_path_factory.mktemp("rotated")
    save(clock(10), top / "whole.wt", "2026-12-29T14:00+01:00")
    wtread("-i", top / "whole.wt", "--every=1m", "-o", top / "kept/%H%M.wt", zone=BERLIN)
    return top / "kept"


@pytest.fixture
def folder(rotated, tmp_path):
    return shutil.copytree(rotated, tmp_path / "kept")


@pytest.mark.parametrize("name", ["folded", "report", "waits", "once"])
def test_the_files_of_a_run_are_that_run_in_any_order(rotated, name):
    whole = wtread("-i", rotated.parent / "whole.wt", "-d", "10m", "--format", name)
    files = sorted(rotated.iterdir(), reverse=True)
    assert wtread("-i", rotated, "--format", name) == whole
    assert wtread("-i", *files, "-i", files[3], "-i", rotated, "--format", name) == whole


@pytest.mark.parametrize("text", [
    "3m", "180", "+3 min", "-7m", "14:03", " 14:03:00 ", "14:03:00.000", "2:03 PM", "140300",
    "13:03 UTC", "13:03Z", "08:03-05:00", "2026-12-29T14:03:00+01:00", "2026-12-29t13:03:00z",
    "2026-12-29T14:03:00,000000000+01:00", "2026-12-29T14:03:00+0100", "2026-12-29 14:03",
    "2026-12-29 13:03:00.000 UTC", "Dec 29 14:03:00", "dec 29 14:03:00.000000",
    "Tue 2026-12-29 14:03:00 CET", "Tue Dec 29 14:03:00 CET 2026",
    "Tue Dec 29 02:03:00 PM CET 2026",
    "Tue 29 Dec 2026 02:03:00 PM CET", "Tue, 29 Dec 2026 14:03:00 +0100", "2026/12/29 14:03:00",
    "[29/Dec/2026:14:03:00 +0100]", "@1798549380", "1798549380.000000", "20261229-140300",
    "20261229T140300", "202612291403", "2026-12-29-1403", "2026-12-29_14-03-00", "1403.wt",
    "stall-140300.wt", "api2-20261229-140300.1.pb.gz", "/var/lib/2026-12-29/1403.wt.part",
    "wall-2026-12-29-14:03:00", "1798549380.wt", "14:03\r\n",
])
def test_spellings_of_a_time(rotated, text):
    assert steps("-i", rotated, "--from", text, "-d", "1m", zone=BERLIN) == minutes(3)


@pytest.mark.parametrize("text", [
    "", "soon", "25:00", "14:61", "14:03 Mars", "14:03 PST", "2026-02-30 14:03", "12/29/2026 14:03",
    "14:03pm", "--5m", "a-2026-13-45-1403.wt", "Tue 14:03", "x14:03", "9" * 30,
])
def test_what_is_no_time_is_refused(rotated, text):
    assert "is not a point in time" in refusal("-i", rotated, "--from", text, status=2, zone=BERLIN)


@pytest.mark.parametrize("options, expected", [
    ("--from 14:03 --to 14:05", minutes(3, 4)),
    ("--from 14:03:20 --to 14:03:20.5", {3: 50}),
    ("--from 90s --to -8m", {1: MINUTE // 2}),
    ("--to 14:05 -d 1m", minutes(4)),
    ("--from -1m", minutes(9)),
    ("--to 14:02", minutes(0, 1)),
    ("-d 61", {0: MINUTE, 1: 100}),
    ("--from 0 --to 14:10", minutes(*range(10))),
])
def test_windows_of_a_folder_a_file_and_a_pipe(rotated, options, expected):
    whole = rotated.parent / "whole.wt"
    for path in rotated, whole, "-":
        found = steps("-i", path, *options.split(), zone=BERLIN, input=whole.read_bytes())
        assert found == expected


@pytest.mark.parametrize("options, words", [
    ("--from 15:00", "no data after"), ("--to 13:00", "no data before"),
    ("--from 1h", "no data after"), ("--from 14:10", "no data after"),
    ("--from 2026-12-28T14:03 -d 1m", "no data before"),
    ("--from 14:05 --to 14:03", "is not after --from"),
])
def test_a_time_outside_the_data_gets_the_range(rotated, options, words, tmp_path):
    message = refusal("-i", rotated, *options.split(), "-o", tmp_path / "out", zone=BERLIN)
    assert words in message and "2026-12-29 14:00:00 +0100 to 2026-12-29 14:10:00 +0100" in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", ["--from 13:00 --to 14:01", "--from -1h --to 1m"])
def test_a_window_that_is_partly_outside_gets_a_warning(rotated, options):
    assert steps("-i", rotated, *options.split(), zone=BERLIN, warning="outside") == minutes(0)


@pytest.mark.parametrize("options, word", [
    ("-p 1 --from 1s", "-i PATH"), ("-i a --from 1 --from 2", "twice"),
    ("-i a --from 1 --to 2 -d 1", "drop one"), ("-i a --from 2026-12-29 14:03", "quotes"),
    ("-i a.wt out.html", "unexpected argument"), ("-i - --base -", "standard input"),
])
def test_bad_usage(options, word):
    assert word in refusal(*options.split(), status=2)


def test_midnight_and_several_days(tmp_path):
    night = save(clock(10), tmp_path / "night.wt", "2026-12-31T23:55Z")
    assert steps("-i", night, "--from", "23:59", "--to", "00:01") == minutes(4, 5)
    assert steps("-i", night, "--from", "Jan  1 00:04:00") == minutes(9)
    assert steps("-i", night, "--to", "2027-01-01") == minutes(*range(5))
    days = save(clock(50, HOUR), tmp_path / "days.wt", "2026-12-29T12:00Z")
    message = refusal("-i", days, "--from", "14:00")
    assert "ambiguous" in message and "'2026-12-29 14:00:00 +0000'" in message
    assert steps("-i", days, "--from", "2026-12-30 14:00", "--to", "15:00") == {26: HOUR}
    assert steps("-i", days, "--from", "14:00", "--to", "2026-12-30 15:00") == {26: HOUR}


def test_a_time_of_day_means_the_day_that_has_it(tmp_path):
    save(clock(1), tmp_path / "a.wt", "2026-12-01T09:00Z")
    save(clock(3), tmp_path / "b.wt", "2026-12-09T14:00Z")
    assert steps("-i", tmp_path, "--from", "14:02") == minutes(2)


def test_summer_time(tmp_path):
    autumn = save(clock(4, HOUR), tmp_path / "autumn.wt", "2026-10-25T01:00+02:00")
    message = refusal("-i", autumn, "--from", "02:30", zone=BERLIN)
    assert "'2026-10-25 02:30:00 +0200' or '2026-10-25 02:30:00 +0100'" in message
    assert "ambiguous" in refusal("-i", autumn, "--from", "01:30", "--to", "2:30", zone=BERLIN)
    for text, step in ("02:30 CEST", 1), ("02:30 CET", 2), ("02:30 +0100", 2), ("03:30", 3):
        assert steps("-i", autumn, "--from", text, "-d", "1m", zone=BERLIN) == minutes(step)
    spring = save(clock(2, HOUR), tmp_path / "spring.wt", "2026-03-29T01:00+01:00")
    assert steps("-i", spring, "--from", "01:59", "--to", "03:01", zone=BERLIN) == minutes(0, 1)
    for text in "2026-03-29 02:30", "02:30":
        assert "2026-03-29 01:00:00 +0100" in refusal("-i", spring, "--from", text, "-d", "1m",
                                                      zone=BERLIN)


def test_a_gap_is_a_gap_also_when_saved(folder, tmp_path):
    (folder / "1403.wt").unlink()
    warning = "no data for 60.00 s from 2026-12-29 13:03:00 +0000 to 2026-12-29 13:04:00 +0000"
    window = "-i", folder, "--from", "2m", "--to", "6m"
    wtread(*window, "-o", tmp_path / "saved.wt")
    for source in window, ("-i", tmp_path / "saved.wt"):
        assert steps(*source, warning=warning) == minutes(2, 4, 5)
        waits = wtread(*source, "--format=waits")[0]
        assert "13:02:00.000 UTC, 240.00 s at 100 Hz\n" in waits
        assert "\nNo data for 60.00 s of it: 13:03:00 to 13:04:00\n" in waits
        assert "120.000 s  sleeper-100/101  sleeping in read\n" \
            "    from +120.000 s (13:04:00.000) or earlier" in waits
        assert "from +0.000 s (13:02:00.000) or earlier, still waiting" in waits
        report, messages = wtread(*source, "--format=report", "--stats")
        assert "threads)" not in report
        assert {"threads": 2, "ticks": 3 * MINUTE}.items() <= \
            json.loads(messages.splitlines()[-1]).items()
    message = refusal("-i", folder, "--from", "13:03:10", "--to", "13:03:20")
    assert "nothing was recorded between 2026-12-29 13:03:00" in message
    assert steps("-i", folder, "--from", "13:03:10", "--to", "13:05") == minutes(4)


def test_a_restart_keeps_its_clock_times(tmp_path):
    save(clock(1), tmp_path / "z.wt", "2026-12-29T14:00Z")
    save(clock(2, pid=500), tmp_path / "later/a.wt", "2026-12-29T14:05:00.004Z")
    waits, messages = wtread("-i", tmp_path, "--format=waits")
    assert "sleeper-500/501  sleeping in read\n    from +300.000 s (14:05:00.000)" in waits
    assert "no data for 240.00 s" in messages
    assert steps("-i", tmp_path, "--pid", "500,7", warning="no data") == minutes(0, 1)
    assert "no process has such an id" in wtread("-i", tmp_path / "z.wt", "--pid", "101")[1]


def damage(path, offset=-70):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


def test_files_outside_the_window_are_not_decoded(folder):
    for name in "1402.wt", "1405.wt":
        damage(folder / name)
    assert steps("-i", folder, "--from", "3m", "--to", "5m") == minutes(3, 4)


@pytest.mark.parametrize("harm", [
    damage, lambda path: damage(path, 40), lambda path: damage(path, 0),
    lambda path: path.write_bytes(b""), lambda path: path.write_bytes(path.read_bytes()[:50]),
], ids=["middle", "session", "magic", "empty", "cut"])
def test_a_damaged_file_costs_its_own_minute(folder, harm):
    harm(folder / "1403.wt")
    assert steps("-i", folder, warning="1403.wt") == minutes(0, 1, 2, *range(4, 10))
    assert "1403.wt" in refusal("-i", folder / "1402.wt", "-i", folder / "1403.wt")


def test_other_files_and_copies_change_nothing(folder):
    wtread("-i", folder, "--from=90s", "--to=150s",
           "-o", folder / "cut.wt", "-o", folder / "a.pb.gz")
    (folder / "notes").write_text("mine\n")
    (folder / "1410.wt.part").touch()
    (folder / "loop").symlink_to(folder)
    (folder / "1409.wt").rename(folder / "1409.rec")
    os.mkfifo(folder / "pipe.wt")
    assert steps("-i", folder) == minutes(*range(10))
    assert "\n600.000 s  sleeper" in wtread("-i", folder, "--format=waits")[0]
    assert "being read" in refusal("-i", folder, "--to=1m", "-o", folder / "1408.wt")


def test_a_file_that_is_still_being_written(folder):
    part = folder / "1409.wt.part"
    part.write_bytes((folder / "1409.wt").read_bytes()[:-5])
    (folder / "1409.wt").unlink()
    assert steps("-i", folder, "--from=8m", warning="1409.wt.part is cut short")[8] == MINUTE
    with part.open() as writer:
        fcntl.flock(writer, fcntl.LOCK_EX)
        assert steps("-i", folder, "--from=8m")[9] > 0


def test_what_makes_no_timeline(tmp_path):
    assert "has no recordings" in refusal("-i", tmp_path)
    first = save(clock(2), tmp_path / "a.wt", "2026-12-29T14:00Z")
    assert "absent.wt" in refusal("-i", first, "-i", tmp_path / "absent.wt")
    other = save(clock(2, host="beta"), tmp_path / "b.wt", "2026-12-29T14:01Z")
    assert "different targets at the same time" in refusal("-i", tmp_path)
    save(clock(2), other, "2026-12-29T14:01Z")
    assert steps("-i", tmp_path, warning="both cover 60.00 s") == {0: MINUTE, 1: 2 * MINUTE}
    save(clock(1, frequency=1000), other, "2026-12-29T14:02Z")
    assert "--from '2026-12-29 14:02:00 +0000'" in refusal("-i", tmp_path)
    assert steps("-i", tmp_path, "--from", "2026-12-29 14:02:00 +0000") == {0: MINUTE}


def test_a_window_of_version_1():
    sample = ROOT / "tests/samples/version1.wt"
    parts = [ticks_by(0, wtread("-i", sample, option, "-1s")[0]) for option in ("--to", "--from")]
    assert parts[0] + parts[1] == ticks_by(0, wtread("-i", sample)[0]) and parts[1]["sh"] >= 99


def test_offsets_in_a_rotated_file_agree_with_its_heading(rotated, tmp_path):
    waits = wtread("-i", rotated / "1403.wt", "--format=waits")[0]
    assert "13:03:00.000 UTC" in waits and "from +0.000 s (13:03:00.000)" in waits
    assert "at +59.990 s" in wtread("-i", rotated / "1403.wt", "--once")[0]
    wtread("-i", rotated, "-d", "2m", "--every=1m", "-o", tmp_path / "%M.waits")
    assert "from -60.000 s (13:00:00.000)" in (tmp_path / "01.waits").read_text()
