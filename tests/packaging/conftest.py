"""The committed source, as a fresh clone, as an archive, and as packages."""

import re
import subprocess

import pytest
from guest import TOP


@pytest.fixture(scope="session")
def make():
    def run(tree, *arguments):
        subprocess.run(["make", "-s", "-j2", "-C", tree, *arguments], check=True, timeout=3600)

    return run


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    tree = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "clone", "-q", TOP, tree], check=True)
    return tree


@pytest.fixture(scope="session")
def version(clone):
    return (clone / "VERSION").read_text().strip()


@pytest.fixture(scope="session")
def dist(make, clone):
    """The directory with the archive and all the packages."""
    make(clone, "-j1", "dist", "deb", "rpm")
    return clone / "build/dist"


@pytest.fixture(scope="session")
def released(make, tmp_path_factory):
    """The same as dist, for the last release."""
    commit = re.search(r"^RELEASED = (\w+)", (TOP / "mk/released.mk").read_text(), re.M)[1]
    tree = tmp_path_factory.mktemp("released")
    subprocess.run(["git", "clone", "-q", "--no-checkout", TOP, tree], check=True)
    subprocess.run(["git", "-C", tree, "checkout", "-q", commit], check=True)
    make(tree, "-j1", "dist", "deb", "rpm")
    return tree / "build/dist"


@pytest.fixture(scope="session")
def unpack(dist, version, tmp_path_factory):
    """Returns a new tree from the archive each time."""

    def run():
        place = tmp_path_factory.mktemp("archive")
        subprocess.run(["tar", "-xf", dist / f"wtsample-{version}.tar.gz", "-C", place], check=True)
        return place / f"wtsample-{version}"

    return run
