# SPDX-License-Identifier: GPL-2.0
"""What each thread waits for and who is to blame; and recordings of real runs."""

import re
from dataclasses import dataclass

import pytest
from folded import Profile
from pytest import approx
from scenario import FACT, PRELUDE, QUICK, assert_all, call, captured, play

pytestmark = pytest.mark.shape("icount")

WAIT = re.compile(
    r"(?P<length>[0-9.]+) s  (?P<thread>.+)-\d+/(?P<tid>\d+)  (?P<state>\w+)(?: in (?P<call>\w+))?"
    r"(?: on (?P<object>.+?))?"
    r"(?:, (?:held by|waiting for) (?P<holder>.+?)(?: \(\d+\))?)?\n"
    r"    from \+(?P<start>[0-9.]+) s .*(?P<frames>(?:\n      .*)*)\n?")
ENDINGS = ("folded", "txt", "html", "pb.gz", "firefox.json.gz", "perf", "waits", "once")


@dataclass
class Wait:
    length: float
    start: float
    thread: str
    tid: str
    state: str
    call: str
    object: str
    holder: str
    frames: list  # innermost first


def run(guest, script):
    """The script's output, and its facts."""
    job = guest.run(PRELUDE + script, 300)
    return job.stdout, dict(FACT.findall(job.stderr))


def parse_waits(text):
    waits = []
    for paragraph in text.split("\n\n")[2:]:
        if paragraph.lstrip().startswith("total"):
            continue
        match = WAIT.fullmatch(paragraph)
        assert match, paragraph
        fields = match.groupdict()
        fields.update(length=float(match["length"]), start=float(match["start"]),
                      frames=[line.strip() for line in match["frames"].splitlines()[1:]])
        waits.append(Wait(**fields))
    assert waits, text
    return waits


@pytest.mark.shape("icount", "smp2")
@pytest.mark.older_too
def test_each_kind_of_object_and_no_false_holder(guest):
    text, facts = run(guest, f"""
        start awaits; asleep; cue; read -r _ <&3; asleep
        wtread {QUICK} -p $pid -d 0.5 --format waits
    """)
    waits = {wait.thread: wait for wait in parse_waits(text)}
    server, client = (f"127.0.0.1:{facts[end]}" for end in ("server", "client"))
    expected = {
        "file": ("flock", "/tmp/awaits.lock"),
        "pipe": ("read", f"pipe:[{facts['pipe']}]"),
        "connection": ("recvfrom", f"tcp {client}->{server}"),
        "tcp_listener": ("accept", f"tcp {server}"),
        "unix_listener": ("accept", "unix /tmp/awaits.sock"),
        "unix_peer": ("read", "unix /tmp/awaits.sock"),
        "polled": (call("poll"), f"tcp {client}->{server}"),
        "epoll": (call("epoll_wait"), "anon_inode:[eventpoll]"),
        "path": ("openat", "/tmp/awaits.fifo"),
        "replaced": ("read", None),  # it was never in the table while wtread looked
        "futex": ("futex", f"futex {facts['futex']}"),
        "awaits": (call("pause"), None),
    }
    assert {name: (waits[name].call, waits[name].object) for name in expected} == expected
    for name in ("foreign", "condition", "semaphore", "rwlock", "join"):
        assert waits[name].call == "futex" and waits[name].object.startswith("futex 0x"), text
    assert {name: wait.holder for name, wait in waits.items() if wait.holder} == {
        "file": "several threads of awaits", "rwlock": "awaits", "join": "awaits"}, text


def test_descriptor_closed_and_reused(guest):
    text, _ = run(guest, f"""
        start reused_fd
        # Or wtread's own work would lengthen a wait.
        /usr/bin/chrt --idle 0 \\
            wtread {QUICK} -p $pid -d 3 --thread reused_fd --slower-than 20ms --format waits
    """)
    waits = parse_waits(text)
    assert len(waits) == approx(100, abs=3)
    for wait in waits:
        which = "first" if "read_first" in wait.frames else "second"
        assert f"read_{which}" in wait.frames
        assert (wait.call, wait.object) == ("read", f"/tmp/{which}")
        assert wait.length <= 0.04


def test_short_waits_at_one_place_are_not_one_long_wait(guest):
    # No tick finds this thread awake: only its count of switches tells the naps apart.
    # Ticks are jittered, so two can fall into one nap of 40 ms, but three cannot.
    script = f"start naps; wtread {QUICK} -p $pid -F 10 -d 5 --slower-than 300ms --format waits"
    job = guest.run(PRELUDE + script)
    assert "No waits." in job.stdout
    assert re.search("nothing matched --slower-than 300ms; the longest wait was [12]00 ms",
                     job.stderr)


def test_start_and_length_of_waits(guest):
    text, _ = run(guest, f"""
        start phases 2
        attach {QUICK} -p $pid --format waits --slower-than 100ms
        sleep 0.5; cue; wait $reader
    """)
    b, a, cue = parse_waits(text)
    assert ("b" in b.frames, "a" in a.frames, "sigwait" in cue.frames) == (True, True, True), text
    assert (cue.start, a.start) == (0, approx(cue.length, abs=0.011))
    assert (a.length, b.start - a.start, b.length) == approx((1, 1, 2), abs=0.011)
    assert a.call == b.call == "clock_nanosleep"


@pytest.mark.shape("smp2")
def test_a_slow_fsync_gets_its_time_and_is_explained(guest):
    # 12 MiB at 4 MiB/s. dd itself and its locale would be waits too, on the host's file system.
    profile = captured(play(guest, f"""
        forgive_stalls
        cp /usr/bin/dd .; export LC_ALL=C
        wtread {QUICK} -o - -o dd.wt -- \\
            ./dd if=/dev/zero of=/mnt/disk/slow bs=1M count=12 conv=fsync status=none
    """).profile)
    blocked = profile.without(state="running").without(state="runnable")
    on_disk = (blocked.count("fsync", "ext4_sync_file_[k]", "io_schedule*", mark="complete")
               + blocked.without("io_schedule*").count("fsync", "jbd2_*", mark="complete")
               + blocked.count("write", "ext4_*", mark="complete"))
    assert on_disk >= max(150, 0.9 * blocked.total), profile
    assert blocked.where("fsync", state="iowait")

    text, _ = run(guest, f"wtread {QUICK} -i dd.wt --format waits --slower-than 100ms")
    wait = next(wait for wait in parse_waits(text) if wait.call == "fsync")
    assert (wait.thread, wait.object) == ("dd", "/mnt/disk/slow"), text
    assert wait.state in ("iowait", "uninterruptible"), text
    assert "ext4_sync_file [k]" in wait.frames and "fsync" in wait.frames, text
    assert re.search(r"wait_on_page|folio_wait|jbd2_log_wait|wbt_wait|submit_bio",
                     " ".join(wait.frames)), text


def test_holder_of_each_kind_of_mutex(guest):
    text, _ = run(guest, f"start mutexes; asleep; wtread {QUICK} -p $pid -d 0.1 --format waits")
    kinds = ("plain", "recursive", "errorcheck", "adaptive", "robust", "inherit", "shared", "timed",
             "signalled")
    assert {wait.thread: wait.holder for wait in parse_waits(text)} == {
        "mutexes": None, "abandoned": None, **dict.fromkeys(kinds, "mutexes")}


def test_blame_is_shared_as_measured(guest):
    played = play(guest, f"wtread {QUICK} --blame -F 200 -- contended 5")
    waiting = played.profile.where("want_lock", thread="contended")
    for holder, work in (("io", "slow_io"), ("cpu", "compute")):
        blamed = sum(stack.count for stack in waiting
                     if stack.blame[:1] == (f"[held by {holder}]",) and work in stack.blame)
        truth = float(played.facts[work])
        print(f"{work}: blamed {100 * blamed / waiting.total:.1f}%, measured {truth}%")
        assert truth > 10
        assert 100 * blamed / waiting.total == approx(truth, abs=5), waiting


@pytest.mark.parametrize("prefix", ["", "unshare --pid --fork"], ids=["plain", "pid_namespace"])
def test_blame_follows_chains_and_stops_at_cycles(guest, prefix):
    script = f"start {prefix} tangle; sleep 0.1; wtread {QUICK} --blame --follow -p $pid -d 0.2"
    threads = play(guest, script).profile.by_thread()

    def story(name):
        assert len(threads[name].stacks) == 1, threads[name]
        return [frame for frame in threads[name].heaviest.blame
                if frame.startswith("[") or frame in ("take_second", "doze")]

    assert story("tail") == ["[held by middle]", "take_second", "[sleeping]",
                             "[held by head]", "doze", "[sleeping]"]
    assert story("left") == ["[held by right]", "take_second", "[sleeping]",
                             "[held by left]", "[deadlock]"]
    assert story("head") == []


@pytest.mark.shape("icount", "smp2")
def test_once_names_the_deadlock_first_and_groups_threads(guest):
    text, facts = run(guest, f"start tangle 20; asleep; wtread {QUICK} -p $pid --once")
    deadlock, chain, _, count, *groups = text.split("\n\n")
    assert re.match(r"Chain.*tail-.*middle-.*head-", chain, re.S), text
    assert deadlock.startswith("Deadlock: 2 threads wait for each other\n"), text
    cycle = re.findall(r"(\w+)-\d+/\d+ waits for futex 0x\w+, held by (\w+)-", deadlock)
    assert sorted(cycle) == [("left", "right"), ("right", "left")]
    assert count == "27 threads with 5 distinct stacks."
    assert groups[0].startswith("4 threads sleeping in futex") and "take_second" in groups[0]
    assert re.search(r"head-\d+/\d+; holds up 2 threads", groups[1]) and "doze" in groups[1], text
    assert re.search(rf"/{facts['stuck']} on futex 0x\w+, held by head", groups[2]), text
    assert groups[-1].startswith("20 threads sleeping in futex") and "await_job" in groups[-1]


def test_one_stuck_worker_among_500(guest):
    played = play(guest, f"""
        start tangle 500; asleep
        wtread {QUICK} -p $pid -d 1 --per-thread --thread 'Work*' --exclude await_job
    """)
    assert played.profile.total == 100
    assert_all(played.profile, "handle_job", "*mutex_lock*", state="sleeping",
               thread=f"worker-*/{played.facts['stuck']}")


@pytest.mark.parametrize("options", ["", "--blame --per-thread --lines --slower-than 15ms"],
                         ids=["plain", "options"])
def test_replay_gives_the_same_bytes_as_live(guest, options):
    def outputs(stem):
        return " ".join(f"-o {stem}.{ending}" for ending in ENDINGS)

    text, _ = run(guest, f"""
        wtread {options} --label zone=a -o run.wt {outputs("live")} -- contended 1
        chmod 644 run.wt
        mkdir -m 777 again
        /usr/bin/setpriv --reuid 65534 wtread {options} -i run.wt {outputs("again/live")}
        for file in live.*; do cmp "$file" "again/$file" >&2; done
        cat live.folded
    """)
    assert Profile.parse(text).count("want_lock", state="sleeping") > 20


def test_recording_survives_sigkill(guest):
    played = play(guest, """
        start naps
        attach -p $pid -o run.wt
        sleep 9
        kill -KILL $reader; wait $reader || true
        wtread -i run.wt
    """)
    assert 600 <= played.profile.total <= 900
    assert played.profile.percent("main", "long_nap") == approx(80, abs=5)
    assert "run.wt.part is cut short" in played.summary


def test_recording_survives_a_full_disk(guest):
    played = play(guest, """
        mkdir small
        mount -t tmpfs -o nr_blocks=2 tmpfs small
        trap 'umount small' EXIT
        echo old >small/run.wt
        start dozers 19 300
        wtread -p $pid -d 300 -o small/run.wt -o live.folded || fact status $?
        fact old "$(cat small/run.wt)"
        fact live "$(awk '{ ticks += $NF } END { print ticks }' live.folded)"
        wtread -i small/run.wt.part
    """)
    assert (played.facts["status"], played.facts["old"]) == ("1", "old")
    assert "No space left on device; what was written is in small/run.wt.part" in played.summary
    assert "run.wt.part is cut short" in played.summary
    assert 0 < int(played.facts["live"]) - played.profile.total <= 4 * 100 * 20


@pytest.mark.long
def test_size_of_a_recording_of_1000_mostly_idle_threads(guest):
    """Two minutes stand for the hour, which is too slow to emulate. The start counts 30 times."""
    played = play(guest, """
        start dozers 1000 5000
        wtread -p $pid -d 2m -o idle.wt
        fact bytes "$(wc -c <idle.wt)"
        wtread -q -i idle.wt --thread dozer
    """, timeout=600)
    hour = 30 * int(played.facts["bytes"])
    print(f"{hour} bytes an hour; {played.summary}")
    assert played.profile.total == 1000 * 120 * 100
    assert played.profile.percent("doze", mark="complete") > 99.9
    assert hour < 5_000_000
