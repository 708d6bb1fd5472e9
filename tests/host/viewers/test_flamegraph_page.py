"""The flame graph page, used as a person would use it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from selenium.webdriver.common.keys import Keys

import scene as scenes

# One worker runs them all, since they share their recordings.
pytestmark = pytest.mark.xdist_group("viewers")


def test_totals_and_facts(shown, server):
    assert shown.total() == server.scene.total
    assert shown.row(1) == {"server": 1000, "worker": 1800}
    assert shown.text("h1") == "server --port 80"
    for fact in "10.00 s", "100 Hz", "alpha", "2023-11-14 22:13:20 UTC", "zone=north":
        assert fact in shown.text("#facts")


def test_tooltip_gives_seconds_and_percent(shown):
    assert shown.hover("parse") == [
        "parse", "/usr/bin/server", "/src/parse.c", "total 4.00 s 14.3%",
        "running 3.00 s 10.7%", "runnable 1.00 s 3.6%"]
    assert "self 3.00 s 10.7%" in shown.hover("next_token")


def test_colour_follows_state_and_kernel_frames_are_dark(shown):
    red, _, blue = shown.colour("compact")
    assert red > blue + 50
    red, _, blue = shown.colour("epoll_wait")
    assert blue > red + 30
    assert sum(shown.colour("ep_poll")) < sum(shown.colour("epoll_wait")) / 2


def test_zoom_survives_a_filter_and_escape_undoes_it(shown):
    full = shown.box("all")["width"]
    shown.click("parse")
    assert shown.box("next_token")["width"] == pytest.approx(full)
    assert shown.box("[runnable]")["width"] == pytest.approx(full / 4)
    shown.find("#state-running").click()
    assert shown.box("[runnable]")["width"] == pytest.approx(full)
    shown.find("#state-running").send_keys(Keys.ESCAPE)
    assert shown.row(1) == {"server": 900, "worker": 1100}


@pytest.mark.parametrize("query, result", [
    ("RECURSE", "2.00 s match (7.1%)"),  # five frames in each stack count once
    ("^(commit|compact)$", "5.00 s match (17.9%)"),
    ("[lost", "0.50 s match (1.8%)"),  # not a regular expression
    ("^worker$", "18.00 s match (64.3%)"),  # a thread's name
    ("[runnable]", "1.00 s match (3.6%)"),
    ("[frozen]", "0.00 s match (0.0%)"),  # absent, and still no set of letters
    ("commit|compact", "5.00 s match (17.9%)"),
    ("/com+(it|pact)/", "5.00 s match (17.9%)"),
    ("absent", "0.00 s match (0.0%)"),
])
def test_search(shown, query, result):
    shown.find("#search").send_keys(query)
    assert shown.text("#matched") == result


def test_search_follows_the_switches(shown):
    shown.find("#search").send_keys("parse")
    shown.find("#state-running").click()
    assert shown.text("#matched") == "1.00 s match (5.0%)"
    shown.find("#inverted").click()
    assert shown.text("#matched") == "1.00 s match (5.0%)"


def test_search_highlights(shown):
    before = shown.colour("commit")
    shown.find("#search").send_keys("commit")
    assert shown.colour("commit") != before


def test_each_state_switch_removes_its_ticks(shown, server):
    left = server.scene.total
    for state, ticks in server.scene.ticks_by("state").items():
        shown.find(f"#state-{state}").click()
        left -= ticks
        assert shown.total() == left
    assert left == 0 and shown.find("#empty").is_displayed()


def test_thread_switches(shown):
    shown.find(".lane:nth-child(1) input").click()
    assert shown.row(1) == {"server": 1000, "worker": 800}
    shown.find(".lane:nth-child(3) span").click()
    assert shown.row(1) == {"server": 1000}
    shown.find("#all-threads").click()
    assert shown.total() == 2800
    shown.find("#thread-filter").send_keys("work")
    assert shown.row(1) == {"worker": 1800}


def test_thread_grouping(shown, server):
    apart = {"server-100/100": 1000, "worker-100/101": 1000, "worker-100/102": 800}
    shown.group("each")
    assert shown.row(1) == apart
    shown.group("none")
    assert shown.row(1) == {"_start": 1000, "clone3": 1550, "[truncated]": 200, "[lost]": 50}
    shown.open(server.view(".html", "--per-thread"))
    assert shown.row(1) == apart


def test_inverted(shown):
    shown.find("#inverted").click()
    innermost = shown.row(1)
    assert (innermost["[sleeping]"], innermost["next_token"]) == (1380, 300)
    assert sum(innermost.values()) == 2800
    assert shown.row(2)["parse"] == 300


@pytest.mark.parametrize("ends", [(0.5, 0.9), (0.9, 0.5)])
def test_dragging_a_range_narrows_the_graph(shown, ends):
    shown.drag(*ends)
    assert shown.text("#clear-range") == "5.00 s to 9.00 s"
    assert shown.row(1) == {"server": 400, "worker": 800}
    assert shown.box("commit")["ticks"] == 400
    shown.find("#clear-range").click()
    assert shown.total() == 2800


def test_timeline_tooltip_names_the_wait(shown):
    shown.mouse("mouseMoved", "#lanes-canvas", shown.find("#lanes-canvas").rect["width"] * 0.7, 8)
    assert shown.tooltip() == ["worker (100/101)", "fsync /var/db/log",
                               "fsync ← commit ← work ← start_thread",
                               "iowait from 5.00 s for 4.00 s"]


def test_timeline_shows_each_threads_state(shown):
    """The lanes are worker 101, worker 102, which starts late, and the server."""
    running, sleeping = (shown.lane_colour(2, fraction) for fraction in (0.05, 0.5))
    assert running[0] > running[2] + 50 and sleeping[2] > sleeping[0] + 30
    assert shown.lane_colour(0, 0.95) == shown.lane_colour(1, 0.3) == running
    assert shown.lane_colour(1, 0.7) == sleeping
    assert shown.lane_colour(0, 0.7) not in (running, sleeping)
    assert shown.lane_colour(1, 0.1)[3] == 0


def test_lanes_out_of_view_are_counted_and_can_be_reached(page, record):
    page.open(record(scenes.idle(threads=500, ticks=10)).view(".html"))
    assert page.total() == 5000
    page.group("name")
    assert page.evaluate("document.querySelectorAll('.lane').length") < 20
    page.evaluate("byId('lanes').scrollTop = 1e6")
    assert page.text(".lane:last-child span") == "idle-499"
    page.find(".lane:last-child span").click()
    assert page.row(1) == {"idle-499": 10}


def test_a_deep_stack_scrolls_to_its_end(page, record):
    scene = scenes.Scene("deep")
    scene.thread("main").spend(1, "running", ["recurse"] * 300 + ["bottom"])
    page.open(record(scene).view(".html"))
    height = page.evaluate("(byId('graph').scrollTop = 1e6, byId('graph').clientHeight)")
    page.evaluate("0")
    page.mouse("mouseMoved", "#graph", 100, height - 16)
    assert page.tooltip()[0] == "bottom"


def test_keys(shown):
    shown.drag(0.5, 0.9)
    shown.find("#graph").send_keys(Keys.ESCAPE, "i")
    assert (shown.total(), shown.row(1)["[sleeping]"]) == (2800, 1380)
    shown.find("#graph").send_keys("/", "commit")
    assert shown.text("#matched") == "4.00 s match (14.3%)"
    assert shown.find("#inverted").is_selected()  # the i that was typed is only text


def test_blame_continues_the_waiters_stack(page, server):
    page.open(server.view(".html", "--blame"))
    assert page.total() == server.scene.total
    assert page.hover("[held by worker]")[1:] == ["total 5.00 s 17.9%", "sleeping 5.00 s 17.9%"]
    assert page.colour("[held by worker]") == page.colour("worker")


def test_filtered_views(page, server):
    page.open(server.view(".html", "--state", "iowait"))
    assert page.total() == 400 and "--state iowait" in page.text("#facts")
    page.open(server.view(".html", "--match", "absent"))
    assert page.total() == 0 and page.find("#empty").is_displayed()


def test_names_stay_text(page, hostile):
    page.open(hostile.view(".html"))
    assert page.total() == hostile.scene.total
    assert page.text("#thread-count") == f"{len(scenes.HOSTILE_THREADS)} threads"
    assert page.text("h1") == scenes.MARKUP
    assert "</script>" in page.row(1)
    page.group("none")
    assert page.hover(scenes.MARKUP)[0] == scenes.MARKUP
    assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 2]


def test_the_policy_forbids_loading_anything(shown):
    """A data address names no host, so this sends nothing even if the policy is gone."""
    assert shown.evaluate("performance.getEntriesByType('resource').length") == 0
    assert shown.evaluate("fetch('data:,x').then(() => 'loaded', () => 'refused')") == "refused"
    assert "Content Security Policy" in str(shown.driver.get_log("browser"))


def test_a_served_page_is_one_request(page, server):
    html, asked = server.view(".html").read_bytes(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as web:
        threading.Thread(target=web.serve_forever).start()
        try:
            page.open(f"http://127.0.0.1:{web.server_port}/wall.html")
            page.click("parse")
            assert page.total() == server.scene.total
        finally:
            web.shutdown()
    assert asked == ["/wall.html"]


@pytest.mark.slow
def test_100000_stacks_cost_only_what_is_visible(page, large):
    page.open(large.view(".html"))
    assert page.evaluate("page.profile.sampleCount") == page.total() == 100_000
    rows = page.boxes()
    assert max(map(len, rows)) <= rows[0][0]["width"]
    # Narrow frames are merged, never dropped: every stack is at least ten boxes deep.
    assert [sum(box["ticks"] for box in row) for row in rows[:5]] == [100_000] * 5
    page.find("#search").send_keys("^step2_7$")
    assert page.text("#matched") == "2.00 s match (2.0%)"
    page.drag(0.25, 0.75)
    first, end = page.evaluate("page.timeline.range")
    page.find("#inverted").click()
    assert page.total() == sum(page.row(1).values()) == (end - first) * 20


def test_narrow_frames_open_when_clicked(page, record):
    scene = scenes.Scene("wide")
    thread = scene.thread("main")
    for i in range(2000):
        thread.spend(1, "running", [f"f{i:04}"])
    page.open(record(scene).view(".html"))
    assert page.row(2) == {"narrow frames": 2000}
    page.click("narrow frames")
    assert page.row(2)["f1000"] == 1
