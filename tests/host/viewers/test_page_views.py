"""The page during an incident: links and Back, pools and idle threads, time, keys and copying."""

import pytest
from selenium.webdriver.common.keys import Keys

import scene as scenes

pytestmark = pytest.mark.xdist_group("viewers")

CONTROLS = """[...document.querySelectorAll('input, select')].map(each =>
    [each.id, each.type === 'checkbox' ? each.checked : each.value])"""


def everything(page):
    return {"boxes": page.boxes(), "controls": page.evaluate(CONTROLS), "lanes": page.lanes(),
            "status": page.text("#status"), "axis": axis(page)}


def axis(page):
    return page.evaluate("page.timeline.strips.marks().map(row => row.map(mark => mark.text))")


def go(page, direction):
    before = page.driver.current_url
    getattr(page.driver, direction)()
    page.wait_for(f"location.href !== {before!r}")


@pytest.fixture(scope="module")
def crowd(record):
    """Three of 300 workers work, one hangs in a place of its own, and a disk holds one up."""
    scene = scenes.Scene("crowd")
    for i in range(1, 301):
        thread = scene.thread(f"worker-{i}")
        if i in (7, 8, 9):
            for _ in range(5):
                thread.spend(10, "running", ["work", "handle"])
                thread.spend(10, "sleeping", ["work", "await_job"])
        else:
            thread.spend(100, "sleeping", ["work", "call_bank" if i == 200 else "await_job"])
    scene.thread("flusher").spend(100, "uninterruptible", ["flush"])
    return record(scene)


def test_a_name_full_of_punctuation_is_found_as_text(page, record):
    scene = scenes.Scene("operators")
    thread = scene.thread("main")
    for ticks, name in (10, "F::operator()"), (30, "F::operator<"), (60, "a.b"), (100, "axb"):
        thread.spend(ticks, "running", [name])
    page.open(record(scene).view(".html"))
    for query, share in [("operator()", "(5.0%)"), ("a.b", "(30.0%)"), ("operator|", "(0.0%)"),
                         ("operator[]", "(0.0%)"), ("/a.b/", "(80.0%)"), ("/(/", "(0.0%)")]:
        page.erase("#search")
        page.find("#search").send_keys(query)
        assert page.text("#matched").endswith(share), query
    assert page.text("#search-note") == "not a valid regular expression"


def test_the_address_gives_the_same_view_in_a_new_tab(shown):
    first = everything(shown)
    shown.group("each")
    shown.find("#state-runnable").click()
    shown.find(".lane:nth-child(2) input").click()
    shown.find("#thread-filter").send_keys("work")
    shown.find("#search").send_keys("a&b=#%|fsync")
    shown.drag(0.3, 0.9)
    shown.find("#zoom-in").click()
    shown.click("commit")
    chosen, address = everything(shown), shown.driver.current_url
    assert all(chosen[part] != first[part] for part in first)

    old_tab = shown.driver.current_window_handle
    shown.driver.switch_to.new_window("tab")
    try:
        shown.open(address)
        assert everything(shown) == chosen
    finally:
        shown.driver.close()
        shown.driver.switch_to.window(old_tab)


def test_a_damaged_address_gives_the_first_view(shown):
    first, address = everything(shown), shown.driver.current_url
    shown.driver.get(f"{address}#zoom=9999&range=9-2&window=0-1e9&hidden=0-99999999999&grouping=x"
                     "&hiddenStates=%ff&__proto__=1&opened=-1")
    assert everything(shown) == first


def test_back_and_forward_keep_controls_and_graph_together(shown):
    views = [everything(shown)]
    for step in (lambda: shown.find("#inverted").click(), lambda: shown.group("none"),
                 lambda: shown.find("#state-sleeping").click(), lambda: shown.drag(0.1, 0.6),
                 lambda: shown.find("#search").send_keys("parse"), lambda: shown.click("parse")):
        step()
        views.append(everything(shown))
    for view in reversed(views[:-1]):
        go(shown, "back")
        assert everything(shown) == view
    go(shown, "forward")
    go(shown, "forward")
    assert everything(shown) == views[2]

    shown.driver.get("about:blank")
    shown.driver.back()
    assert everything(shown) == views[2]
    assert set(shown.requests()) == {shown.opened.pop()}  # once or twice, as the browser likes


def test_a_waiters_lane_gives_its_own_stack_and_then_the_holders(page, server):
    page.open(server.view(".html", "--blame"))
    assert page.point_at_lane(1, 0.7) == [
        "worker (100/102)", "futex futex 0x7f00", "lll_lock_wait ← take_lock ← work ← start_thread",
        "[held by worker] fsync ← commit ← work ← start_thread [iowait]",
        "sleeping from 5.00 s for 4.00 s"]


def test_percentages_are_also_of_the_zoomed_frame(shown):
    shown.click("parse")
    assert shown.hover("[runnable]")[1:3] == ["  of all of zoom", "total 1.00 s 3.6% 25.0%"]
    assert shown.hover("work")[2] == "total 15.50 s 55.4%"
    shown.find("#search").send_keys("[runnable]")
    assert shown.text("#matched") == "1.00 s match (3.6%), 25.0% of the zoom"


def test_the_filter_and_the_boxes_make_one_selection(shown):
    shown.find("#thread-filter").send_keys("work")
    shown.find("#all-threads").click()
    assert (shown.total(), shown.lanes()) == (0, [("worker", False), ("worker", False)])
    shown.find(".lane:nth-child(2) input").click()
    shown.erase("#thread-filter")
    assert shown.lanes() == [("worker", False), ("worker", True), ("server", True)]
    assert shown.row(1) == {"server": 1000, "worker": 800}
    assert shown.text("#thread-count") == "2 of 3 threads"
    for query, ticks in ("server-100/100", 1000), ("102", 800), ("101", 0), ("absent", 0):
        shown.erase("#thread-filter")
        shown.find("#thread-filter").send_keys(query)
        assert (shown.total(), shown.find("#all-threads").is_selected()) == (ticks, ticks > 0)


def test_a_renamed_thread_is_selected_by_the_name_that_it_had(page, record):
    scene = scenes.Scene("rename")
    thread = scene.thread("loader")
    thread.spend(30, "running", ["load"])
    thread.rename("server")
    thread.spend(70, "running", ["serve"])
    page.open(record(scene).view(".html"))
    assert page.lanes() == [("loader → server", True)]
    assert page.point_at_lane(0, 0.1)[0] == "loader (100/100)"
    page.find("#thread-filter").send_keys("loader")
    assert page.row(1) == {"loader": 30}
    assert [page.lane_colour(0, fraction)[3] for fraction in (0.1, 0.9)] == [255, 0]


def test_idle_threads_are_folded_and_still_show_where_they_sleep(page, crowd):
    page.open(crowd.view(".html"))
    assert page.row(1) == {"worker-*": 300, "flusher": 100}
    assert [name for name, _ in page.lanes()] == ["flusher", "worker-7", "worker-8", "worker-9"]
    assert page.text("#idle-count").startswith("297 threads never woke")
    assert page.text("#idle-places").splitlines() == [
        "1 worker-200-100/299: call_bank ← work", "296 worker-*: await_job ← work"]
    page.find("#search").send_keys("bank")
    assert page.text("#search-note") == "also in 1 folded thread"
    page.find("#idle-places button").click()
    assert page.row(3) == {"call_bank": 100}
    go(page, "back")
    page.find("#foldIdle").click()
    assert page.total() == crowd.scene.total and not page.find("#idle").is_displayed()


def test_a_pool_is_one_lane_that_opens(page, crowd):
    page.open(f"{crowd.view('.html').as_uri()}#foldIdle=0")
    assert page.lanes() == [("flusher", True), ("worker-*", True)]
    tooltip = page.point_at_lane(1, 0.05)
    assert tooltip[0] == "worker-* (300 threads)"
    assert tooltip[-2:] == ["running 3 threads", "sleeping 297 threads"]
    page.find(".lane:nth-child(2) button").click()
    page.wait_for("document.querySelector('.lane.nested')")
    page.find(".lane.nested input").click()
    assert page.lanes()[1:4] == [("worker-*", None), ("worker-7", False), ("worker-8", True)]
    page.find("#thread-filter").send_keys("worker-*")
    assert page.row(1) == {"worker-*": 29900}


def test_the_timeline_zooms_and_gives_clock_times(shown):
    """The profile starts at 22:13:20 UTC."""
    clock, offsets = axis(shown)
    assert (clock[:2], offsets[:2]) == (["22:13:20", "22:13:21"], ["0 s", "1 s"])
    shown.drag(0.45, 0.55)
    assert shown.text("#range-clock") == "22:13:24.50 to 22:13:25.50 UTC"
    shown.find("#zoom-in").click()
    clock, offsets = axis(shown)
    assert (clock[:2], offsets[:2]) == (["22:13:24.5", "22:13:24.6"], ["4.5 s", "4.6 s"])
    assert shown.point_at_lane(0, 0.505)[-1] == "iowait from 5.00 s for 4.00 s"
    assert shown.text("#cursor-time") == "22:13:25.00"
    assert shown.lane_colour(0, 0.51) == shown.lane_colour(0, 0.99) != shown.lane_colour(0, 0.49)
    shown.drag(0.5, 0.7)
    assert shown.text("#clear-range") == "5.00 s to 5.20 s" and shown.total() == 60

    shown.wheel("#lanes-canvas", 0.5, down=200, control=True)
    shown.wait_for("location.hash.includes('window=4-6')")
    shown.wheel("#lanes-canvas", 0.5, across=100_000)
    shown.wait_for("location.hash.includes('window=8-10')")
    shown.find("#zoom-all").click()
    assert axis(shown)[1][0] == "0 s"


def test_clock_times_can_be_local(shown):
    shown.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    try:
        shown.find("#zone").click()
        assert (shown.text("#zone"), axis(shown)[0][0]) == ("UTC+05:30", "03:43:20")
    finally:
        shown.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})


def test_a_long_timeline_is_marked_at_round_times(page, record):
    page.open(record(scenes.idle(threads=1)).view(".html"))
    assert axis(page)[0][:5] == ["22:30", "23:00", "23:30", "2023-11-15", "00:30"]


def test_names_and_stacks_can_be_copied(shown):
    shown.click("commit")
    shown.find("#copy-stack").click()
    assert shown.clipboard() == "commit\nwork\nstart_thread\nclone3\nworker\n"
    shown.find("#copy-name").click()
    assert shown.clipboard() == "commit"
    shown.hover("ext4_sync_file")
    shown.press("c", holding=Keys.CONTROL)
    assert shown.clipboard() == "ext4_sync_file"
    shown.point_at_lane(2, 0.5)
    shown.press("s")
    assert shown.clipboard().splitlines()[:4] == [
        "[sleeping]", "schedule [k]", "ep_poll [k]", "do_syscall_64 [k]"]


def tab_to(page, identity):
    for _ in range(40):
        page.press(Keys.TAB)
        if page.evaluate("document.activeElement.id") == identity:
            return
    pytest.fail(f"Tab does not reach {identity}")


def test_the_keyboard_alone_does_it_all(shown):
    tab_to(shown, "overview-canvas")
    shown.press(Keys.RIGHT * 25)
    shown.press(Keys.RIGHT * 20, holding=Keys.SHIFT)
    assert shown.text("#clear-range") == "5.00 s to 9.00 s"
    shown.press("+")
    assert axis(shown)[1][0] == "5 s"
    shown.press(Keys.DOWN)
    assert shown.tooltip()[:2] == ["worker (100/101)", "fsync /var/db/log"]
    shown.press(Keys.DOWN + Keys.SPACE)
    assert shown.row(1) == {"server": 400, "worker": 400}

    tab_to(shown, "graph")
    shown.press(Keys.DOWN + Keys.RIGHT + Keys.DOWN * 4)
    assert shown.tooltip()[0] == "commit"
    shown.press(Keys.ENTER)
    assert shown.text("#clear-zoom") == "zoom: commit"
    shown.press(Keys.BACKSPACE)
    assert shown.text("#clear-zoom") == "zoom: work"
    shown.press(Keys.DOWN + "c")
    assert shown.clipboard() == "fsync"


def test_keys_reach_the_lanes_and_frames_that_are_out_of_view(page, record):
    scene = scenes.idle(threads=30, ticks=10)
    scene.thread("deep").spend(500, "running", ["recurse"] * 50 + ["bottom"])
    page.open(f"{record(scene).view('.html').as_uri()}#grouping=name&foldIdle=0")
    page.find("#overview-canvas").send_keys(Keys.DOWN * 31 + Keys.ENTER)
    assert page.row(1) == {"idle-29": 10}
    page.press(Keys.ENTER)
    page.find("#graph").send_keys(Keys.DOWN * 52)
    assert page.tooltip()[0] == "bottom" and page.evaluate("byId('graph').scrollTop") > 0


@pytest.mark.parametrize("width", [320, 720])
def test_a_narrow_window_keeps_everything_in_reach(page, crowd, width):
    page.open(crowd.view(".html"))
    page.click("handle")
    page.drag(0.2, 0.8)
    page.find("#search").send_keys("handle")
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": 640, "deviceScaleFactor": 1, "mobile": False})
    try:
        page.wait_for(f"page.graph.width < {width} && page.timeline.width < {width}")
        assert page.evaluate("""[...document.querySelectorAll('body *')].filter(each =>
            each.getBoundingClientRect().right > innerWidth && each.checkVisibility() &&
            !each.closest('#tooltip')).map(each => each.outerHTML)""") == []
        assert page.evaluate("page.timeline.width") > width / 3
        assert page.evaluate("byId('graph').clientHeight") >= 160
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
