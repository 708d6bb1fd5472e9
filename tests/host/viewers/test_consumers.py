"""Each format, opened by the program that it is meant for, gives the scene's true totals."""

import json
import re
from collections import Counter

import pytest

import scene as scenes
from consumers import flamegraph_pl_total, pprof, pprof_tags, pprof_top, protoc_decode

# One worker runs them all, since they share their recordings.
pytestmark = pytest.mark.xdist_group("viewers")


def test_a_recording_gives_the_same_bytes_as_a_live_run(either):
    for ending, live in either.live.items():
        assert either.view(ending).read_bytes() == live.read_bytes(), ending


def test_folded_totals(either):
    assert flamegraph_pl_total(either.view(".folded")) == either.scene.total


def test_pprof_totals(either):
    path = either.view(".pb.gz")
    total, functions = pprof_top(path)
    assert total == sum(own for own, _ in functions.values()) == either.scene.total
    assert pprof_tags(path)["state"] == either.scene.ticks_by("state")

    values = [int(value) for value in re.findall(r"^  value: (\d+)$", protoc_decode(path), re.M)]
    assert sum(values[0::2]) == either.scene.total
    assert sum(values[1::2]) / 1e9 == pytest.approx(either.scene.total / either.scene.frequency)


def test_pprof_content(server):
    path = server.view(".pb.gz")
    functions = pprof_top(path)[1]
    assert functions["parse"] == (0, 400)
    assert functions["next_token (inline)"] == (400, 400)
    assert functions["[lost]"] == (50, 50)
    assert "parse /src/parse.c:40" in pprof_top("-lines", path)[1]
    heading = pprof("-top", path)
    for line in "File: server", "Type: wall", "Duration: 10s, Total samples = 28s":
        assert line in heading
    tags = pprof_tags(path)
    assert tags["thread"] == {"server": 1000, "worker": 1800}
    assert tags["tid"] == {"100": 1000, "101": 1000, "102": 800}
    assert tags["syscall"]["fsync"] == 400


def test_uncertain_frames(record):
    """The mark goes with its frame, and takes none of a method's own time in pprof."""
    inlined, remark, script, stub = 2, 4, 8, 16
    method = scenes.Frame("Cart.total", flags=script)
    rough = [method, scenes.Frame("Cart.add", flags=script | inlined),
             scenes.Frame("[uncertain]", flags=remark | script | inlined)]
    in_stub = [method, scenes.Frame("vtable chunks", flags=stub),
               scenes.Frame("[uncertain]", flags=remark | stub)]
    scene = scenes.Scene("java")
    thread = scene.thread("java")
    thread.spend(10, "running", rough)
    thread.spend(20, "runnable", rough)
    thread.spend(40, "running", in_stub)
    recording = record(scene)

    def lines(*options):
        return set(recording.view(".folded", *options).read_text().splitlines())

    assert lines("--state", "running") == {
        "java;Cart.total;Cart.add;[uncertain: Cart.add] 10",
        "java;Cart.total;vtable chunks;[uncertain: vtable chunks] 40"}
    assert lines("--no-inline", "--frames", "script", "--exclude", "uncertain: Cart") == {
        "java;Cart.total 50", "java;Cart.total;[runnable] 20"}
    assert lines("--frames", "native", "--match", "uncertain") == {
        "java;vtable chunks;[uncertain: vtable chunks] 40"}
    path = recording.view(".pb.gz")
    assert pprof_top(path)[1]["Cart.add (inline)"] == (30, 30)
    assert pprof_tags(path)["uncertain"] == {"true": 70}


def test_pprof_per_thread_and_blame(server):
    functions = pprof_top(server.view(".pb.gz", "--per-thread", "--blame"))[1]
    assert functions["worker-100/102"] == (0, 800)
    assert functions["[held by worker-100/101]"] == (0, 500)
    assert functions["commit"] == (0, 800)


def test_pprof_files_from_several_hosts_merge_with_their_labels(server, record):
    second = record(scenes.server(host="beta", labels=[("zone", "south")]))
    third = record(scenes.server(host="gamma", labels=[("zone", "south"), ("host", "db-3")]))
    paths = [each.view(".pb.gz") for each in (server, second, third)]
    tags = pprof_tags(*paths)
    assert tags["host"] == {"alpha": 2800, "beta": 2800, "db-3": 2800}
    assert tags["zone"] == {"north": 2800, "south": 5600}
    total, functions = pprof_top("-tagfocus=zone=south", *paths)
    assert (total, functions["commit"]) == (5600, (0, 800))


def test_pprof_files_at_different_rates_merge_by_time(server, record):
    slow = record(scenes.server(host="beta", frequency=20))
    tags = pprof("-tags", server.view(".pb.gz"), slow.view(".pb.gz"))
    assert re.findall(r"([\d.]+)s \(.*\): (alpha|beta)", tags) == [
        ("140.0", "beta"), ("28.0", "alpha")]


def test_pprof_keeps_names(hostile):
    functions = pprof_top(hostile.view(".pb.gz"))[1]
    for name in scenes.MARKUP, "<[u8; 4] as Debug>::fmt", "(anonymous namespace)::f(int)":
        assert functions[name][1] == hostile.scene.ticks_under(name)


def test_firefox_totals(either, firefox):
    threads = firefox.load(either.view(".firefox.json.gz"))
    assert threads.keys() == either.scene.ticks_by("tid").keys()
    ticks = firefox.categories()
    ticks["running"] += ticks.pop("kernel", 0)
    assert +ticks == either.scene.ticks_by("state")


def test_firefox_timeline_and_markers(server, firefox):
    threads = firefox.load(server.view(".firefox.json", "--blame"))
    assert firefox.functions()["take_lock"] == 500
    assert firefox.categories(threads[102]["threadHandle"])["sleeping"] == 500
    worker = threads[101]["threadHandle"]
    (marker,) = firefox.ask("thread", "markers", "--list", "--thread", worker)["flatMarkers"]
    assert (marker["name"], marker["start"], marker["duration"]) == ("fsync", 5000, 4000)
    assert marker["data"]["object"] == "/var/db/log"
    firefox.run("zoom", "push", "8,9.5")
    assert firefox.categories(worker) == {"iowait": 100, "running": 50}


def test_firefox_keeps_static_functions_apart_and_marks_inlined_calls(record, firefox):
    scene = scenes.Scene("statics")
    thread = scene.thread("main")
    for ticks, file in (30, "/src/a.c"), (70, "/src/b.c"):
        thread.spend(ticks, "running", ["main", scenes.Frame("flush", file=file, line=3)])
    thread.spend(50, "running", ["main", "copy", scenes.inlined("grow", "/src/vec.h", 1),
                                 scenes.inlined("round_up", "/src/vec.h", 9), "malloc"])
    path = record(scene).view(".firefox.json")
    firefox.load(path)
    found = firefox.ask("thread", "functions", "--thread", firefox.all_threads)["functions"]
    assert sorted(each["totalSamples"] for each in found if each["name"] == "flush") == [30, 70]
    tree = firefox.run("thread", "samples-top-down", "--thread", firefox.all_threads)
    assert re.findall(r"(\w+) \(inl", tree) == ["grow", "round_up"]

    (tables,) = json.loads(path.read_text())["threads"]
    frames, symbols = tables["frameTable"], tables["nativeSymbols"]
    assert [(depth, tables["stringArray"][symbols["name"][symbol]])
            for depth, symbol in zip(frames["inlineDepth"], frames["nativeSymbol"])
            if depth] == [(1, "copy"), (2, "copy")]


def test_firefox_gaps_weigh_nothing(server, firefox):
    firefox.load(server.view(".firefox.json", "--state", "runnable,stopped"))
    assert +firefox.categories() == {"runnable": 100, "stopped": 20}


def test_firefox_size_is_bounded_for_idle_threads(record, firefox):
    idle = record(scenes.idle())
    path = idle.view(".firefox.json")
    samples = [thread["samples"] for thread in json.loads(path.read_text())["threads"]]
    assert sum(each["length"] for each in samples) <= 1_000_000
    assert sum(sum(each["weight"]) for each in samples) == idle.scene.total
    # One thread at a time: the profiler drops weights when it merges threads.
    thread = firefox.load(path)[100]["threadHandle"]
    assert firefox.categories(thread) == {"sleeping": 1_000_000}
    assert "one selected thread at a time" in firefox.run("profile", "info")


def test_script_totals(either, firefox):
    threads = firefox.load(either.view(".perf"))
    assert threads.keys() == either.scene.ticks_by("tid").keys()
    assert {thread["pid"] for thread in threads.values()} == {"100"}
    assert sum(firefox.categories().values()) == either.scene.total


def test_script_names_are_read_whole(hostile, firefox):
    firefox.load(hostile.view(".perf"))
    functions = firefox.functions()
    for read, written in [("libfoo.so+0x1a2b", "libfoo.so+0x1a2b"), ("ends in 42", "ends in 42"),
                          ("{anonymous namespace}::f(int)", "(anonymous namespace)::f(int)")]:
        assert functions[read] == hostile.scene.ticks_under(written)


@pytest.mark.parametrize("options", [(), ("--state", "runnable,stopped")])
def test_script_has_one_record_per_tick_in_time_order(server, options):
    text = server.view(".perf", *options).read_text()
    records = re.findall(r"^\S+ +100/(\d+) \[\d+\] (\d+)\.(\d\d)0000: 10000000 wall-clock:\n"
                         r"(?:\t.+ \(\S+\)\n)+\n", text, re.M)
    seen = [(int(seconds + hundredths) - 500_000, int(tid)) for tid, seconds, hundredths in records]
    assert seen == sorted(seen, key=lambda record: record[0])
    assert Counter(seen) == Counter(
        (span.start + i, span.tid) for span in server.scene.spans for i in range(span.ticks)
        if not options or span.state in options[1].split(","))


def test_an_empty_profile_is_well_formed(record):
    empty = record(scenes.Scene("nothing"), live=[".pb.gz", ".firefox.json", ".perf", ".html"])
    decoded = protoc_decode(empty.live[".pb.gz"])
    assert "sample_type {" in decoded and "sample {" not in decoded
    assert json.loads(empty.live[".firefox.json"].read_text())["threads"] == []
    assert all(line.startswith("#") for line in empty.live[".perf"].read_text().splitlines())


@pytest.mark.long
def test_100000_stacks(large, firefox):
    assert flamegraph_pl_total(large.view(".folded")) == 100_000
    assert pprof_tags(large.view(".pb.gz"))["state"] == large.scene.ticks_by("state")
    firefox.load(large.view(".firefox.json"))
    assert firefox.categories() == large.scene.ticks_by("state")
