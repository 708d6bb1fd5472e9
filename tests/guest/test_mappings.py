# SPDX-License-Identifier: GPL-2.0
"""Each sample is named from the code that was mapped at its moment, in its own namespaces."""

import pytest
from arch import ARCH, ARM64
from pytest import approx
from scenario import MAIN, QUICK, THREAD, assert_all, play

pytestmark = pytest.mark.shape("icount")

PARKED = (*MAIN, "outer", "inner", "pause")


@pytest.mark.parametrize("replace, attach", [("replace", "true"), ("true", "replace")],
                         ids=["before", "during"])
def test_files_replaced_on_disk_keep_their_names(guest, replace, attach):
    profile = play(guest, f"""
        replace() {{
            cp /opt/bin/naps new; mv new app
            cp /opt/bin/libbeta.so new; mv new plugin.so
        }}
        cp /opt/bin/plugins app; cp /opt/bin/libalpha.so plugin.so
        start ./app ./plugin.so ./plugin.so 1 100000; asleep
        {replace}; attach {QUICK} --pid $pid -d 1; {attach}
        wait $reader
    """).profile
    assert_all(profile, *MAIN, "use_first", "plugin_run", "alpha_wait", mark="complete")


@pytest.mark.parametrize("rounds, ms", [(1, 1000), (600, 5)], ids=["once", "often"])
@pytest.mark.older_too
def test_libraries_at_the_same_address_are_told_apart(guest, rounds, ms):
    # The workload fails unless the addresses are the same. At 5 ms, both fit between two ticks.
    profile = play(guest, f"""
        wtread {QUICK} -- plugins /opt/bin/libalpha.so /opt/bin/libbeta.so {rounds} {ms}
    """).profile
    # This kernel's mappings are checked after the tick, when a running thread may have moved on.
    checked = {"state": "sleeping"} if (ARCH, guest.kernel) == (ARM64, "6.1") else {}
    for caller, callee in ("use_first", "alpha_wait"), ("use_second", "beta_wait"):
        napping = profile.where(caller, "do_nanosleep_[k]")
        assert_all(napping, callee)
        assert_all(napping.where(**checked), mark="complete")
    assert profile.percent("alpha_wait") == approx(25, abs=8), profile
    assert profile.percent("beta_wait") == approx(75, abs=8), profile


@pytest.mark.shape("smp2")
def test_the_loader_is_whole_while_it_changes_the_mappings(guest):
    profile = play(guest, f"""
        forgive_stalls
        start plugins /opt/bin/libalpha.so /opt/bin/libbeta.so 1000000 0
        wtread {QUICK} --pid $pid -F 250 -d 2
    """).profile
    for call in "mmap", "munmap":
        assert_all(profile.where(*MAIN, call), mark="complete")


@pytest.mark.parametrize("script", [
    f"cue; sleep 0.1; wtread {QUICK} --pid $pid -d 2",
    f"attach {QUICK} --pid $pid -d 2; sleep 0.5; cue; wait $reader",
], ids=["before", "during"])
def test_threads_are_followed_after_the_main_thread_exits(guest, script):
    threads = play(guest, f"start leaderless; asleep; {script}").profile.by_thread()
    assert threads["sleeper"].total == threads["napper"].total == 200
    assert threads["latecomer"].total >= 140
    assert_all(threads["sleeper"], *THREAD, "sleeper", mark="complete")
    assert_all(threads["napper"], *THREAD, "napper", mark="complete")
    assert_all(threads["latecomer"].where(state="sleeping"), *THREAD, "sleeper", mark="complete")


@pytest.mark.parametrize("caller, root", [("main", MAIN), ("thread", THREAD)])
def test_each_side_of_an_exec_has_its_own_program_s_names(guest, caller, root):
    threads = play(guest, f"""
        start execs {caller} /opt/bin/linked/bfd-nopie
        attach {QUICK} --pid $pid; cue; sleep 3; detach
    """).profile.by_thread()
    old, new = (threads[name].where(state="sleeping") for name in ("execs", "bfd-nopie"))
    assert_all(old, mark="complete")
    assert not old.where("outer")
    assert old.count(*root, "before_exec") == approx(100, abs=2), old
    assert_all(new, *PARKED, mark="complete")
    assert new.total == approx(200, abs=2)


def test_target_and_its_file_are_gone_before_the_reader_looks(guest):
    profile = play(guest, f"""
        cp /opt/bin/compile app
        start execs main ./app
        attach {QUICK} --pid $pid -F 1000
        cue; sleep 0.9; kill -STOP $reader
        wait $pid; rm app
        kill -CONT $reader; wait $reader
    """).profile
    assert profile.count(*MAIN, "translate", mark="complete") == approx(25, abs=2), profile
    assert profile.count(*MAIN, "store", mark="complete") == approx(25, abs=2), profile


@pytest.mark.slow
def test_short_lived_children_have_whole_stacks(guest):
    profile = play(guest, f"""
        wtread {QUICK} --per-thread -- sh -c '
            for job in 1 2 3; do
                (for step in $(seq 100); do compile; done) &
            done
            wait'
    """).profile
    children = profile.where(thread="compile-*")
    assert len(children.where(*MAIN, "store").by_thread()) == 300
    assert children.percent(mark="complete") >= 99, children.without(mark="complete")
    assert not children.where("compile+0x*").where("main")
    for work in ("translate", "store"):
        assert_all(children.where(work), *MAIN, work, mark="complete")
    assert_all(children.where(state="sleeping"), *MAIN, "store")


CONTAINER = """
    cp /opt/bin/naps app
    start unshare -m -p -f sh -c '
        mount -t proc proc /proc; mount --bind /opt/bin/parked app; exec ./app'
    read -r pid </proc/$pid/task/$pid/children || true
    fact pid $pid; asleep
"""


def test_container_is_named_from_outside_with_the_host_s_pids(guest):
    run = play(guest, CONTAINER + f"wtread {QUICK} --per-thread --pid $pid -d 0.1")
    assert_all(run.profile, *PARKED, thread="app-{pid}/{pid}".format(**run.facts), mark="complete")


def test_container_is_named_from_inside_with_its_own_pids(guest):
    script = f"/usr/bin/nsenter -t $pid -m -p wtread {QUICK} --per-thread --pid 1 -d 0.1"
    assert_all(play(guest, CONTAINER + script).profile, *PARKED, thread="app-1/1", mark="complete")


@pytest.mark.slow
def test_sixty_thousand_mappings_are_not_rescanned(guest):
    run = play(guest, f"start many_maps; wtread {QUICK} --stats --pid $pid -d 5")
    assert run.profile.total == 500
    assert_all(run.profile, *MAIN, mark="complete")
    assert 1 <= run.stats["map_scans"] <= 5
