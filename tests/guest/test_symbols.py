# SPDX-License-Identifier: GPL-2.0
"""Names from debug files, perf maps and the kernel, for running processes.

tests/host/test_names_*.py cover the formats in depth, without the module.
"""

import io
import re
import tarfile

import pytest
from arch import ARCH
from folded import Profile
from invoke import reader_only
from naming import SOURCES, add_mini_debug_info, build_id, build_id_path, place, run, split
from scenario import QUICK, assert_all, captured, play

pytestmark = pytest.mark.shape("icount")

INLINED = ("main", "exported", "hidden", "middle", "inner", "sleep")
KINDS = ("plain", "by-id", "by-link", "dwz", "mini", "served", "bare")

# The target gets /tmp/usr/lib/debug as its /usr/lib/debug, in a mount namespace of its own.
# It sleeps for as long as its argument is long.
SAMPLES = """
    tar xf samples.tar
    sample() {
        unshare -m sh -c 'mount --bind /tmp/usr/lib/debug /usr/lib/debug && exec "$@"' \\
            sh "/tmp/$1" "$(seq 10000)" &
        pid=$!
        until [ "$(cat /proc/$pid/comm)" = "$1" ]; do sleep 0.02; done
        asleep
        pids=$pid${pids:+,$pids}
    }
    serve() {
        httpd -f -p 127.0.0.1:8002 -h /tmp/www &
        server=$!
        until netstat -ltn | grep -q :8002; do sleep 0.02; done
        export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=/tmp/cache
    }
"""


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """An archive with one program for each way of shipping debug information."""
    top, debug = tmp_path_factory.mktemp("samples"), {}
    for kind in KINDS:
        run("gcc", "-O2", "-g", "-rdynamic", f"-Wl,--build-id=0x{kind.encode().hex():0<40}",
            "-o", top / kind, SOURCES / "sample.c")
    run("dwz", "-m", top / "common", "-M", "/usr/lib/debug/.dwz/common", top / "dwz",
        place(top / "dwz", top / "twin"))
    place(top / "common", top / "usr/lib/debug/.dwz/common")
    for kind in KINDS[1:]:
        debug[kind] = split(top / kind)
    for kind in "by-id", "dwz":
        place(debug[kind], top / build_id_path(top / kind))
    run("objcopy", f"--add-gnu-debuglink={debug['by-link']}", top / "by-link")
    add_mini_debug_info(top / "mini", debug["mini"])
    place(debug["served"], top / f"www/buildid/{build_id(top / 'served')}/debuginfo")
    run("strip", "-o", top / "naps", ARCH.tree / "build/workloads/naps")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in top.iterdir():
            tar.add(path, path.name)
    return archive.getvalue()


# Counted time would race past the download's limit while libcurl is read from the host.
@pytest.mark.shape("smp2")
@reader_only
def test_every_kind_of_debug_file_gives_names(guest, samples):
    guest.write("samples.tar", samples)
    result = play(guest, SAMPLES + f"""
        for kind in {" ".join(KINDS)}; do sample $kind; done
        serve
        DEBUGINFOD_TIMEOUT=300 wtread --pid $pids -d 0.5
    """)
    threads = captured(result.profile).by_thread()
    for kind in "plain", "by-id", "by-link", "dwz", "served":
        assert_all(threads[kind], *INLINED, mark="complete")
    assert_all(threads["mini"], "main", "exported", "hidden", "sleep", mark="complete")
    assert_all(threads["bare"], "main", "exported", "bare+0x*", "sleep", mark="complete")
    assert re.findall(r"(/tmp/\S+): some functions have no symbol", result.summary) == ["/tmp/bare"]


@reader_only
def test_frame_options(guest, samples):
    guest.write("samples.tar", samples)
    play(guest, SAMPLES + """
        sample plain
        wtread --pid $pid -d 0.3 --lines >lines
        wtread --pid $pid -d 0.3 --lines --no-inline >outer
        wtread --pid $pid -d 0.3 --no-inline
    """)
    source = (SOURCES / "sample.c").read_text().splitlines()
    hidden = f"hidden (sample.c:{source.index(chr(9) + 'middle(seconds);') + 1})"
    lines, outer = (Profile.parse(guest.read(name)) for name in ("lines", "outer"))
    assert_all(lines, hidden, "middle (sample.c:*)", "inner (sample.h:*)", "sleep (sleep.c:*)")
    assert_all(outer, hidden, "sleep (sleep.c:*)")
    assert not outer.where("middle*")


@reader_only
def test_no_demangle(guest):
    readable = play(guest, f"""
        start lang_cxx; asleep
        wtread {QUICK} --pid $pid -d 0.3 --no-demangle >mangled
        wtread {QUICK} --pid $pid -d 0.3
    """).profile
    mangled = Profile.parse(guest.read("mangled"))
    assert readable.where("*::*") and not readable.where("_Z*")
    assert mangled.where("_Z*") and not mangled.where("*::*")


@reader_only
def test_a_stalled_debuginfod_server_loses_no_tick(guest, samples):
    guest.write("samples.tar", samples)
    result = play(guest, SAMPLES + f"""
        start ./naps
        serve; kill -STOP $server
        export DEBUGINFOD_TIMEOUT=4
        wtread {QUICK} --pid $pid -d 5 --buffer-size 64K --check-stacks --stats
    """)
    assert "debuginfod server was too slow" in result.summary
    # The ring could not have held the full copies that came while the look-up waited.
    assert result.stats["stack_bytes_copied"] * 4 / 5 > result.stats["ring_size"]
    assert result.profile.total == 500
    assert_all(result.profile, "__libc_start_main", "naps+0x*", mark="complete")


def test_kernel_names_despite_kptr_restrict_and_a_module_loaded_meanwhile(guest):
    profile = play(guest, f"""
        was=$(cat /proc/sys/kernel/kptr_restrict)
        trap 'echo $was >/proc/sys/kernel/kptr_restrict' EXIT
        echo 2 >/proc/sys/kernel/kptr_restrict
        test ! -e /sys/module/rfkill
        mkfifo go
        sh -c 'read -r _ <go; exec /usr/bin/cat /dev/rfkill' &
        pid=$!; asleep
        attach {QUICK} --pid $pid
        sleep 0.3; modprobe rfkill; echo >go
        until grep -q rfkill /proc/$pid/stack; do sleep 0.02; done
        sleep 0.5; detach
        kill $pid; wait $pid || rmmod rfkill
    """).profile
    assert profile.where("read", "vfs_read_[k]", "rfkill_fop_read_[k]", state="sleeping")
    assert profile.where("fifo_open_[k]", state="sleeping")
    assert not profile.where("*0xffff*") and not profile.where("[kernel]*")


def assert_jit_phases(profile):
    # The map's time is good to a tick, so the one in which the first wait ends may get either name.
    before = profile.where("before", state="sleeping")
    assert_all(before, "main", "first", "before", mark="complete")
    assert_all(profile.where("after"), "main", "second", "after", mark="complete")


def test_perf_map_with_a_reused_address_and_a_half_written_line(guest):
    result = play(guest, f"""
        start jitted; asleep
        attach {QUICK} --pid $pid
        sleep 1; cue; sleep 0.5; detach
    """)
    assert_jit_phases(result.profile)
    assert "generated code has replaced other code" in result.summary


@reader_only
def test_samples_that_are_read_after_their_address_was_reused_get_both_names(guest):
    result = play(guest, f"""
        attach {QUICK} --all --no-kernel -F 20
        kill -STOP $reader
        start jitted; asleep
        sleep 0.5; cue; sleep 0.5
        kill -CONT $reader
        sleep 0.5; detach
    """)
    assert result.profile.where("before").heaviest.has("main", "second or first", "before")
    assert_all(result.profile.where("after"), "main", "second", "after")
    assert "generated code has replaced other code" in result.summary


@reader_only
def test_a_sleeper_keeps_both_names_only_until_the_map_was_written(guest):
    """The reader cannot tell how old the two lines are, since the file has changed since."""
    result = play(guest, f"""
        attach {QUICK} --all --no-kernel -F 20
        kill -STOP $reader
        start jitted; asleep; cue; asleep
        sleep 0.5; touch /tmp/perf-$pid.map; sleep 0.2
        kill -CONT $reader
        sleep 2; detach
    """).profile.where("after")
    assert 0 < result.count("second or first") < result.count("second"), result


@reader_only
def test_a_late_map_that_lists_an_address_twice_gives_both_names(guest):
    result = play(guest, f"""
        start jitted twice; asleep
        attach {QUICK} --pid $pid
        sleep 0.5; cue; wait $reader
    """)
    assert_all(result.profile.where("before"), "main", "second or first", "before")


def test_perf_map_is_read_from_the_target_s_container(guest):
    assert_jit_phases(play(guest, f"""
        start unshare -mpf sh -c 'mount -t tmpfs none /tmp && exec jitted'
        pid=$(pidof jitted); asleep
        echo '0 7fffffffffff outside' | tee perf-1.map >perf-$pid.map
        attach {QUICK} --pid $pid
        sleep 1; cue; sleep 0.5; detach
    """).profile)


@reader_only
def test_perf_maps_that_come_late_name_earlier_samples(guest):
    """The three have their code at one address, and each map must name only its own process's."""
    result = play(guest, f"""
        for when in no-map late at-exit; do
            ln -s /opt/bin/jitted $when
            start /usr/bin/setarch -R ./$when $when; asleep
            pids=$pid${{pids:+,$pids}}
        done
        attach {QUICK} --pid $pids -o live.folded -o out.wt -o out.waits -o out.html
        sleep 1; kill -USR1 $(pidof late at-exit); sleep 4; detach
        cat live.folded
    """)
    threads = result.profile.by_thread()
    assert_all(threads["no-map"], "main", "[jit]+0x*", "before", mark="complete")
    assert_all(threads["late"].where("before"), "main", "late", "before", mark="complete")
    assert_all(threads["late"].where("after"), "main", "late", "after", mark="complete")
    assert_all(threads["at-exit"].where("before"), "main", "at-exit", "before", mark="complete")
    assert len({stack.line.rpartition(" ")[0] for stack in result.profile}) == len(
        result.profile.stacks)
    assert "uncertain: /tmp/perf-" in result.summary and "only after its samples" in result.summary
    assert guest.read("out.waits").count(b"[jit]") <= 1
    replayed = play(guest, f"wtread {QUICK} -i out.wt")
    assert set(replayed.profile) == set(result.profile)
    assert re.search("uncertain: .*only after its samples", replayed.summary)
    (advice,) = re.findall("unnamed frames: .*", result.summary)
    assert "not known to have a way" in advice and "perf" not in advice


@pytest.mark.parametrize("plant, advice", [
    ("mkfifo $map", "not a regular file"),
    ("ln -s /tmp/planted $map", "is a link"),
    ("cp planted $map; chown 1234 $map", "belongs to neither"),
    ("cp planted $map; truncate -s 100G $map", "too large"),
], ids=["fifo", "link", "foreign", "huge"])
@reader_only
def test_bad_perf_maps_cost_only_their_names(guest, plant, advice):
    result = play(guest, f"""
        start jitted no-map; asleep
        echo '0 7fffffffffff planted' >planted
        map=perf-$pid.map; {plant}
        wtread {QUICK} --pid $pid -d 0.3
    """)
    assert_all(result.profile, "main", "[jit]+0x*", "before", mark="complete")
    assert advice in result.summary


@reader_only
def test_bad_debug_files_cost_only_their_names(guest, samples):
    guest.write("samples.tar", samples)
    profile = play(guest, SAMPLES + """
        set -- usr/lib/debug/.build-id/*/*.debug
        rm "$1" by-link.debug
        ln -s /dev/zero "$1"
        truncate -s 1000 "$2"
        mkfifo by-link.debug
        for kind in plain by-id by-link dwz; do sample $kind; done
        wtread --pid $pids -d 0.3
    """).profile
    threads = profile.by_thread()
    assert_all(threads.pop("plain"), *INLINED, mark="complete")
    for kind in "by-id", "by-link", "dwz":
        assert_all(threads[kind], "main", "exported", f"{kind}+0x*", "sleep", mark="complete")
