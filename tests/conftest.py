"""The "guest" fixture, and the order that lets each guest boot once.

docs/testing.md describes how to use them.
"""

import pytest
from arch import ARCH, ARM64
from guest import SHAPES, Guest


def pytest_addoption(parser):
    parser.addoption("--kernels", default="6.1,6.12",
                     help="guest kernels, from 5.10,6.1,6.12,6.12-rt,6.12-16k,backports,debug")
    parser.addoption("--older", help="one more kernel, for the tests marked older_too")
    parser.addoption("--guests-only", action="store_true",
                     help="leave out the tests that run the product on this machine")


def pytest_configure(config):
    config.addinivalue_line("markers", "xdist_group(name): also known without pytest-xdist")
    config.addinivalue_line("markers", "long: only for the make target of its own suite")
    config.addinivalue_line("markers", "slow: in make test-slow, and not in make test")
    config.addinivalue_line("markers", "older_too: also on the kernel of --older, as icount")
    config.addinivalue_line("markers", "shape(*shapes): names in guest.SHAPES, Shape objects, "
                            "or functions that choose one for a kernel")
    config.addinivalue_line("markers", "ends_guest: runs last, since its guest is discarded")
    config.addinivalue_line("markers", "kernels(*names): run on these, whatever --kernels says")
    config.addinivalue_line("markers", "not_on(*names): kernels, or architectures, that lack what "
                            "is tested")


def marked(node, name, default):
    marker = node.get_closest_marker(name)
    return marker.args if marker else default


def machine_parameter(kernel, shape):
    shape = shape(kernel) if callable(shape) else shape
    name = f"{kernel}-{shape if isinstance(shape, str) else 'custom'}"
    # In a parallel run, all the tests of one machine go to one worker.
    return pytest.param((kernel, SHAPES.get(shape, shape)), id=name,
                        marks=pytest.mark.xdist_group(name))


def pytest_generate_tests(metafunc):
    if "machine" not in metafunc.fixturenames:
        return
    kernels = marked(metafunc.definition, "kernels", metafunc.config.option.kernels.split(","))
    lacking = set(marked(metafunc.definition, "not_on", []))
    if ARCH == ARM64:
        lacking |= {"5.10", "debug"}
    kernels = [kernel for kernel in kernels if not {kernel, ARCH.name} & lacking]
    shapes = marked(metafunc.definition, "shape", ["smp2"])
    machines = [(kernel, shape) for kernel in kernels for shape in shapes]
    if metafunc.config.option.older and metafunc.definition.get_closest_marker("older_too"):
        machines.append((metafunc.config.option.older, "icount"))
    metafunc.parametrize("machine", [machine_parameter(*machine) for machine in machines])


def machine_of(item):
    machine = item.callspec.params.get("machine") if hasattr(item, "callspec") else None
    return machine if isinstance(machine, tuple) else None  # not_on can leave a test with none


def pytest_itemcollected(item):
    """A file's host tests go to one worker too, so that its fixtures are built once."""
    if not item.get_closest_marker("xdist_group"):
        item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The longest groups come first: the shorter ones then even out the workers' ends."""
    shapes = list(SHAPES.values())

    def is_wanted(item):
        # One that not_on has left with no machine would otherwise count as skipped.
        if "machine" in item.fixturenames:
            return machine_of(item)
        return not config.option.guests_only or "tracer" in item.fixturenames

    items[:] = filter(is_wanted, items)

    def place(item):
        kernel, shape = machine_of(item) or (None, None)
        return (shape is None, shapes.index(shape) if shape in shapes else len(shapes),
                repr((kernel, shape)), bool(item.get_closest_marker("ends_guest")))

    items.sort(key=place)


@pytest.fixture(scope="session")
def booted():
    """The one guest that is running, by (kernel, shape)."""
    guests = {}
    yield guests
    for running in guests.values():
        running.close()


@pytest.fixture(autouse=True)
def no_idle_guest(request, booted):
    """The last guest would otherwise run on beside the host's tests."""
    while booted and not machine_of(request.node):
        booted.popitem()[1].close()


@pytest.fixture
def guest(request, machine, booted):
    """A guest with no process left from other tests. A kernel warning fails the test."""
    if machine not in booted or not booted[machine].alive:
        while booted:
            booted.popitem()[1].close()
        booted[machine] = Guest(*machine)
    running = booted[machine]
    yield running
    try:
        if request.node.get_closest_marker("ends_guest"):
            running.stop()
        if running.alive:
            running.reset()
        running.check_kernel()
    except BaseException:
        running.stop()
        raise


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    """Reports a warning as the test's own failure, not as an error after it."""
    body = item.runtest

    def checked():
        try:
            body()
        finally:
            if "guest" in item.funcargs:
                item.funcargs["guest"].check_kernel()

    item.runtest = checked
    yield
    item.runtest = body
