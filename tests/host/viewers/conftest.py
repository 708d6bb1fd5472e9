"""Recordings of the made-up scenes, and the real consumers' long-lived processes.

"make test-programs" builds what these tests run.
"""

import subprocess
from functools import cache

import pytest

import scene as scenes
from browser import Page, start_chromium
from consumers import ROOT, FirefoxProfiler, run


class Recording:
    """A scene played into a recording, and at the same time into each of `live` endings."""

    def __init__(self, folder, scene, live=()):
        self.folder, self.scene = folder, scene
        self.path = folder / "run.wt"
        self.live = {ending: folder / f"live{ending}" for ending in live}
        subprocess.run([ROOT / "build/host/play", self.path, *self.live.values()],
                       input=scene.encode(), check=True, timeout=120)
        self.view = cache(self.view)

    def view(self, ending, *options):
        path = self.folder / f"view{len(list(self.folder.iterdir()))}{ending}"
        run(ROOT / "wtread", "-q", "-i", self.path, "-o", path, *options)
        return path


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    return lambda scene, **how: Recording(tmp_path_factory.mktemp("scene"), scene, **how)


# The player is built with sanitizers, so what it writes live is checked by them.
EVERY_ENDING = [".html", ".pb.gz", ".firefox.json", ".perf"]


@pytest.fixture(scope="session")
def server(record):
    return record(scenes.server(labels=[("zone", "north")]), live=EVERY_ENDING)


@pytest.fixture(scope="session")
def hostile(record):
    return record(scenes.hostile(), live=EVERY_ENDING)


@pytest.fixture(scope="session")
def large(record):
    return record(scenes.large())


@pytest.fixture(params=["server", "hostile"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def firefox():
    with FirefoxProfiler() as profiler:
        yield profiler


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    driver = start_chromium(tmp_path_factory.mktemp("chromium"))
    yield driver
    driver.quit()


@pytest.fixture
def page(chromium):
    """Any script error, breach of the security policy or request by the page fails the test."""
    page = Page(chromium)
    page.requests()
    yield page
    assert chromium.get_log("browser") == []
    assert page.requests() == page.opened


@pytest.fixture
def shown(page, server):
    page.open(server.view(".html"))
    return page
