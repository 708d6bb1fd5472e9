"""The page's wait-for graph, and that it tells what the causes format tells."""

import sys
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

import scene as scenes
from scene import libc

sys.path.append(str(Path(__file__).parents[1]))
import recording_spec  # noqa: E402

pytestmark = pytest.mark.xdist_group("viewers")

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def backup(record):
    """Two threads wait behind a backup outside the target: first for gzip's CPU, then its disk."""
    scene = scenes.Scene("api")
    holder, gzip = (scene.thread(name, outside=True) for name in ("backup", MARKUP))
    holder.spend(400, "sleeping", ["main", "dump", libc("write")], syscall="write",
                 waits_for="pipe:[7]", holder=gzip.tid, link="waiting for")
    gzip.spend(300, "running", ["main", "deflate"])
    gzip.spend(100, "iowait", ["main", "flush"], syscall="write", link="woken by", other="disk")
    for number in 1, 2:
        scene.thread(f"api-{number}").spend(400, "sleeping", ["handle", "save", libc("flock")],
                                            syscall="flock", waits_for="/lock", holder=holder.tid)
        scene.thread(f"idle-{number}").spend(400, "sleeping", ["next"], syscall="futex")
    lone = scene.thread("lone")
    lone.spend(200, "sleeping", ["get", libc("sem_wait")], syscall="futex")
    lone.limit("0-1", "/batch")
    lone.spend(100, "throttled", ["spin"])
    lone.spend(100, "running", ["spin"])
    return record(scene)


@pytest.fixture
def causes(page, backup):
    page.open(backup.view(".html", "--blame"))
    page.find("#causes").click()
    return page


def edges(page):
    return page.evaluate("[...document.querySelectorAll('.edge')].map(edge => edge.ariaLabel)")


def click_edge(page, start):
    x, y = page.evaluate("""[...document.querySelectorAll('.edge')]
        .filter(edge => edge.ariaLabel.startsWith(arguments[0]))
        .map(edge => edge.querySelector('text').getBoundingClientRect())
        .map(box => [box.x + box.width / 2, box.y + box.height / 2])[0]""", start)
    for kind in "mousePressed", "mouseReleased":
        page.mouse_at(kind, x, y)


def test_the_graph_and_the_format_agree(causes, backup):
    text = backup.view(".causes").read_text()
    assert sorted(edges(causes)) == sorted([
        "api-* held by backup: 6.00 s", f"backup waiting for {MARKUP}: 6.00 s",
        "api-* held by backup: 2.00 s", f"backup waiting for {MARKUP}: 2.00 s",
        f"{MARKUP} → disk: 2.00 s", "lone → throttled by cgroup /batch: 1.00 s"])
    roots = causes.evaluate("[...document.querySelectorAll('.root')].map(node => node.innerText)")
    assert roots[0] == f"{MARKUP}\n6.00 s · 54.5% · outside the target"
    assert f" 54.5%   6.00 s  {MARKUP}, mostly in deflate\n" in text
    total = "Threads were held up for 11.00 s, of which 2.00 s (18.2%) could not be attributed."
    assert total in text and total in causes.text("#causes-total")
    assert causes.text("#causes-apart").splitlines() == [
        "2.00 s not attributed: these waits have no owner; "
        "--wakers follows a wait to the thread that ends it",
        "8.00 s kept apart: waiting for work"]


def test_an_edge_shows_its_stacks(causes):
    click_edge(causes, f"backup waiting for {MARKUP}: 6")
    stack = ["api-*", "[sleeping]", "flock", "save", "handle", "[held by backup]", "[sleeping]",
             "write", "dump", "main", f"[waiting for {MARKUP}]", "deflate", "main"]
    assert [line.strip() for line in causes.text("#causes-stacks pre").splitlines()] == stack
    assert "flush" not in causes.text("#causes-stacks")
    causes.open(causes.driver.current_url)
    assert "deflate" in causes.text("#causes-stacks")
    causes.find(".edge[aria-label*=throttled]").send_keys(Keys.ENTER)
    assert causes.text("#causes-stacks pre").split() == ["lone", "[throttled]", "spin"]
    causes.find("#causes-apart button:last-child").click()
    assert "8.00 s  next".split() == causes.text("#causes-stacks summary").split()


def test_it_follows_the_range_and_the_states(causes):
    causes.drag(0.8, 0.95)
    assert all("disk" in edge or "backup" in edge for edge in edges(causes))
    assert len(edges(causes)) == 3
    causes.find("#state-sleeping").click()
    assert edges(causes) == []


def test_without_blame_it_says_what_would_help(page, backup):
    page.open(backup.view(".html"))
    page.find("#causes").click()
    assert "Write it with --blame" in page.text("#causes-total")


def test_the_second_decoder_finds_the_same_chains(backup):
    data = backup.path.read_bytes()
    for options in (), ("--blame",):
        lines = backup.view(".folded", *options).read_text().splitlines()
        folded = {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}
        assert folded == recording_spec.decode(data, blame=bool(options))[0]
    assert recording_spec.limits(data) == {("0-1", "/batch")}
