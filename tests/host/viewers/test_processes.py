"""Processes of one name, told apart by their titles and cgroups in each format."""

import json
import subprocess

import pytest

import scene as scenes
from consumers import ROOT, pprof_tags

pytestmark = pytest.mark.xdist_group("viewers")

ALICE = "postgres: alice shop [local] "
SLICE = r"/system.slice/system-postgresql.slice/postgresql@15\x2dmain.service"


@pytest.fixture(scope="module")
def host(record):
    """Each process has its own number of ticks, so that a total says which were selected."""
    scene = scenes.Scene("all processes")
    alice = scene.process("postgres", ALICE + "idle", SLICE)
    alice.spend(1, "sleeping", ["recv"])
    alice.describe(ALICE + "SELECT", SLICE)
    alice.spend(2, "running", ["scan"])
    scene.process("postgres", "postgres: bob", SLICE).spend(4, "iowait", ["read"], syscall="read")
    scene.process("python3", f"python3 \033[2J{scenes.MARKUP} {'é' * 3000} --password=x",
                  "/user.slice/app.scope").spend(8, "running", ["main"])
    scene.process("a;b\nfifteen-long", "", "/").spend(16, "sleeping", ["main"])
    scene.process("wtread", "", "/", ours=True).spend(32, "running", ["main"])
    return record(scene, live=[".txt", ".html"])


def ticks(recording, *options):
    lines = recording.view(".folded", *options).read_text().splitlines()
    return sum(int(line.split()[-1]) for line in lines)


@pytest.mark.parametrize("options, total", [
    (["--title", "ALICE"], 3), (["--title", "[local] select\r\n"], 2),
    (["--title", "postgres:*idle", "--title", "bob"], 5), (["--title", "[abc]"], 0),
    (["--cgroup", f"/sys/fs/cgroup{SLICE}/"], 7), (["--cgroup", "system.slice"], 7),
    (["--cgroup", "postgresql@*", "--title", "bob"], 4), (["--cgroup", "/app.scope"], 0),
    (["--cgroup", "/system"], 0), (["--cgroup", "/sys/fs/cgroup"], 63),
    (["--thread", "postgres-101/101"], 4), (["--thread", "101/101,python3-102/102"], 12),
    (["--thread", "postgres-100/99-101,7"], 3), (["--thread", "python3-101/101"], 0),
    (["--thread", "a:b?fifteen-long-103/103"], 16), (["--thread", "a;b\nfifteen-long-9/9"], 0),
], ids=str)
def test_filters(host, options, total):
    assert ticks(host, *options) == total


def test_every_printed_thread_can_be_selected(hostile):
    lines = hostile.view(".folded", "--per-thread").read_text().splitlines()
    labels = sorted({line.split(";")[0] for line in lines if ";" in line})
    options = [word for label in labels for word in ("--thread", label)]
    assert ticks(hostile, *options) == hostile.scene.total


def test_a_filter_that_finds_no_process_says_why(host, server):
    for recording, option, words in [(host, "--title", "no process has such a title"),
                                     (host, "--cgroup", "no process has such a cgroup"),
                                     (server, "--title", "recorded with --all and --cgroup")]:
        done = subprocess.run([ROOT / "wtread", "-i", recording.path, option, "absent"],
                              capture_output=True, text=True, check=True)
        assert words in done.stderr


def test_text_formats_give_titles_and_leave_wtread_out(host):
    report = host.view(".txt").read_text()
    assert report == host.live[".txt"].read_text()
    assert f"{ALICE}SELECT  ({SLICE})\n" in report and "\033" not in report
    assert "é ... é" in report and "wtread itself is left out; it ran for 0.32 s" in report
    assert "wtread-104" not in report
    assert "wtread-104" in host.view(".txt", "--thread", "wt*").read_text()
    assert f"    process: postgres: bob  ({SLICE})\n" in host.view(".waits").read_text()
    assert ticks(host) == 63


def test_titles_survive_rotation_and_can_be_taken_out(host, tmp_path):
    subprocess.run([ROOT / "wtread", "-qi", host.path, "--every", "0.1", "-o", tmp_path / "%s.wt"],
                   check=True)
    later = subprocess.run([ROOT / "wtread", "-qi", tmp_path / "1700000000.1.wt",
                            "--format=report"],
                           capture_output=True, text=True, check=True).stdout
    assert "[a;b?fifteen-long]  (/)" in later and "wtread itself is left out" in later
    clean = subprocess.run([ROOT / "wtread", "-qi", host.view(".wt", "--no-titles"),
                            "--format=report"], capture_output=True, text=True, check=True).stdout
    assert "alice" not in clean and f"[postgres]  ({SLICE})" in clean


def test_pprof_has_cgroups_and_firefox_has_titles(host):
    tags = pprof_tags(host.view(".pb.gz"))
    assert tags["cgroup"] == {SLICE: 7, "/user.slice/app.scope": 8, "/": 48} and "title" not in tags
    threads = json.loads(host.view(".firefox.json").read_text())["threads"]
    assert [thread["processName"] for thread in threads[:2]] == [ALICE + "SELECT", "postgres: bob"]


def test_the_page_groups_and_filters_by_process(page, host):
    page.open(host.live[".html"])
    assert page.total() == 31 and "wtread itself is left out" in page.text("#facts")
    page.group("process")
    page.find("#thread-filter").send_keys("postgresql@")
    assert page.row(1) == {f"100 {ALICE}SELECT": 3, "101 postgres: bob": 4}
    assert "title: postgres: bob" in page.point_at_lane(0, 0.01)
