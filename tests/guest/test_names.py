# SPDX-License-Identifier: GPL-2.0
"""Thread names that could break an output, from the kernel through to each format's consumer."""

import consumers
import pytest
from browser import Page, start_chromium
from folded import Profile
from guest import TOP
from scenario import QUICK, THREAD, assert_all, play

ENDINGS = ("folded", "txt", "html", "pb.gz", "firefox.json", "perf", "waits", "wt")
THREADS = 8
TICKS = 200


def page_total(path, folder):
    driver = start_chromium(folder)
    try:
        page = Page(driver)
        page.open(path)
        assert driver.get_log("browser") == []
        return page.total()
    finally:
        driver.quit()


def firefox_total(path):
    with consumers.FirefoxProfiler() as profiler:
        assert len(profiler.load(path)) == THREADS
        return sum(profiler.categories().values())


@pytest.mark.shape("icount")
@pytest.mark.slow
def test_odd_and_changing_thread_names_break_no_output(guest, tmp_path):
    profile = play(guest, f"""
        start odd_names; asleep
        attach {QUICK} --pid $pid -d 2 {" ".join(f"-o out.{ending}" for ending in ENDINGS)}
        sleep 1; cue; wait $reader
        cat out.folded
    """).profile
    out = {ending: guest.fetch(f"out.{ending}", tmp_path / f"out.{ending}") for ending in ENDINGS}
    total = THREADS * TICKS

    threads = profile.by_thread()
    before, after = threads.pop("before").total, threads.pop("after").total
    assert before == pytest.approx(100, abs=10) and before + after == TICKS
    assert [thread.total for thread in threads.values()] == [TICKS] * (THREADS - 1)
    for thread in threads.values():
        assert_all(thread, *THREAD, "named", "pause", mark="complete")
    assert len({thread.heaviest.frames for thread in threads.values()}) == 1

    assert consumers.flamegraph_pl_total(out["folded"]) == total
    assert consumers.pprof_top(out["pb.gz"])[0] == total
    consumers.protoc_decode(out["pb.gz"])
    assert firefox_total(out["firefox.json"]) == total
    assert firefox_total(out["perf"]) == total
    assert page_total(out["html"], tmp_path / "chromium") == total
    replayed = Profile.parse(consumers.run(TOP / "wtread", QUICK, "-i", out["wt"]))
    assert set(replayed) == set(profile)
    for ending in ("txt", "waits"):
        text = out[ending].read_bytes().decode()
        assert "</script>" in text and "new\nline" not in text
