"""--base, in each format and its real consumer."""

import re

import pytest
from selenium.webdriver.support.select import Select

from consumers import FLAMEGRAPH_PL, pprof, protoc_decode, run
from incident import refusal, save, wtread
from scene import Frame, Scene

pytestmark = pytest.mark.xdist_group("viewers")


def service(seconds, shares, names, suffix="", **session):
    """Each thread spends `shares` hundredths of each second in those functions."""
    scene = Scene("service", **session)
    for name in names:
        thread = scene.thread(name)
        for _ in range(seconds):
            for function, (share, state) in shares.items():
                thread.spend(share * scene.frequency // 100, state, ["main" + suffix, function])
    return scene


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    """They differ in length, rate, ids, threads' numbers and the compiler's suffixes."""
    folder = tmp_path_factory.mktemp("change")
    base = service(3, {"parse": (20, "running"), "old": (10, "running"), "idle": (70, "sleeping")},
                   ["worker-7", "worker-8"], ".isra.0", frequency=1000, pid=900)
    now = service(10, {"parse": (20, "running"), "sync": (50, "iowait"), "idle": (30, "sleeping")},
                  ["worker-1", "worker-2"])
    return "-i", save(now, folder / "now.wt"), "--base", save(base, folder / "base/a.wt").parent


def test_the_report_ranks_changes_per_second(sides):
    text = wtread(*sides, "--format=report")[0]
    assert "\nBase: service on alpha" in text and "3.00 s at 1000 Hz" in text
    assert re.search(r"^worker-\* +2.000 +2.000 +- +-0.200 +-0.800 +\+1.000$", text, re.M)
    assert text.splitlines()[-6:] == [
        "  +1.000     0.000     1.000  worker-*, iowait", "          main > sync",
        "  -0.800     1.400     0.600  worker-*, sleeping", "          main > idle",
        "  -0.200     0.200     0.000  worker-*, running", "          main > old"]
    assert "Nothing changed" in wtread(*sides[:3], sides[1], "--format=report")[0]


def test_many_small_changes_are_reported_at_their_caller(tmp_path):
    base, now = Scene("service"), Scene("service")
    base.thread("main").spend(1000, "sleeping", ["main", "idle"])
    thread = now.thread("main")
    for i in range(100):
        thread.spend(5, "running", ["main", "render", f"widget_{i}"])
    thread.spend(500, "sleeping", ["main", "idle"])
    text = wtread("-i", save(now, tmp_path / "a.wt"), "--base", save(base, tmp_path / "b.wt"),
                  "--format=report")[0]
    assert "+0.500     0.000     0.500  main, running, spread over several calls\n" \
        "          main > render\n" in text


def test_folded_lines_have_two_counts(sides, tmp_path):
    path = tmp_path / "change.folded"
    wtread(*sides, "-o", path)
    assert path.read_text().splitlines() == [
        "worker-*;main;idle;[sleeping] 1400 600", "worker-*;main;old 200 0",
        "worker-*;main;parse 400 400", "worker-*;main;sync;[iowait] 0 1000"]
    assert "<title>[iowait] (1,000 samples, 50.00%; +50.00%)" in run("perl", FLAMEGRAPH_PL, path)
    assert wtread(*sides, "--per-thread", "--match=parse", "--from=5s")[0] == \
        "worker-*-*/*;main;parse 200 200\n"
    assert wtread(*sides[:3], sides[1], "--match=parse")[0] == \
        "worker-1;main;parse 200 200\nworker-2;main;parse 200 200\n"


def test_pprof_shows_the_difference(sides, tmp_path):
    path = tmp_path / "change.pb.gz"
    wtread(*sides, "-o", path)
    protoc_decode(path)
    text = pprof("-top", path)
    assert "of 20s total" in text
    assert re.findall(r"^ +(-?\d+)s .*  (\w+)$", text, re.M) == \
        [("10", "sync"), ("-8", "idle"), ("-2", "old")]


def test_the_page_colours_the_change(sides, page, tmp_path):
    wtread(*sides, "-o", tmp_path / "change.html")
    page.open(tmp_path / "change.html")
    assert page.row(3) == {"idle": 600, "parse": 400, "sync": 1000}
    (red, _, blue), same = page.colour("sync"), page.colour("parse")
    assert red > blue + 50 and len(set(same)) == 1
    red, _, blue = page.colour("idle")
    assert blue > red + 30
    assert page.hover("idle")[-3:] == ["base 14.00 s ", "now 6.00 s ", "change −8.00 s −57.1%"]
    assert "3.00 s at 1000 Hz" in page.text("#base") and not page.find("#timeline").is_displayed()
    Select(page.find("#widths")).select_by_value("base")
    assert page.row(3) == {"idle": 1400, "old": 200, "parse": 400}
    page.find("#state-sleeping").click()
    assert page.text("#total") == "14.00 s of thread time, against 6.00 s in the base"


def test_offsets_and_lines_count_only_within_one_build(tmp_path):
    def build(name, offset, line, build_id):
        scene = Scene("service")
        scene.thread("main").spend(100, "running", [Frame("main", file="/a.c", line=line),
                                                    f"server+0x{offset}"])
        encoded = scene.encode().replace(b"\0ab12\0", b"\0%s\0" % build_id)
        scene.encode = lambda: encoded
        return save(scene, tmp_path / name)

    now = "--lines", "-i", build("now.wt", 10, 1, b"aa"), "--base"
    assert wtread(*now, build("other.wt", 20, 2, b"bb"))[0] == "main;main;[server] 100 100\n"
    assert wtread(*now, build("same.wt", 20, 2, b"aa"))[0] == \
        "main;main (a.c:1);server+0x10 0 100\nmain;main (a.c:2);server+0x20 100 0\n"


def test_a_gap_does_not_dilute_a_side(tmp_path):
    for name, start in ("a.wt", "14:00"), ("b.wt", "15:00"):
        last = save(service(1, {"work": (100, "running")}, ["main"]), tmp_path / name,
                    f"2026-12-29T{start}Z")
    assert wtread("-i", last, "--base", tmp_path)[0] == "main;main;work 100 100\n"
    assert wtread("-i", tmp_path, "--base", last)[0] == "main;main;work 200 200\n"


def test_refusals_and_warnings(sides, tmp_path):
    assert "cannot show a change" in refusal(*sides, "--format=waits", status=2)
    assert "cannot show a change" in refusal(*sides, "-o", tmp_path / "a.wt", status=2)
    assert "absent.wt" in refusal(*sides, "absent.wt")
    assert "absent.wt" in refusal("--base", "absent.wt", "--", "true", status=125)
    assert "being read" in refusal(*sides, "-o", "-", "-o", sides[3] / "a.wt")
    assert "in the base nothing matched --pid 100" in wtread(*sides, "--pid=100")[1]
