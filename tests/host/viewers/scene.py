"""Made-up profiles whose true totals are known, as input for play.c."""

import random
from collections import Counter, namedtuple

STATES = ["running", "runnable", "sleeping", "uninterruptible", "iowait", "stopped", "lost",
          "throttled", "frozen"]
LINKS = ["held by", "waiting for", "woken by"]
MARKS = ["complete", "truncated", "incomplete", "lost"]
START_NS = 1_700_000_000 * 10**9
START_MONOTONIC_NS = 5000 * 10**9

Frame = namedtuple("Frame", "name module file line flags",
                   defaults=["/usr/bin/server", "", 0, 0])
Span = namedtuple("Span", "tid start ticks state frames")


def kernel(*names):
    return [Frame(name, module="", flags=1) for name in names]


def libc(name):
    return Frame(name, module="/usr/lib/x86_64-linux-gnu/libc.so.6")


def inlined(name, file, line):
    return Frame(name, file=file, line=line, flags=2)


class Thread:
    def __init__(self, scene, tid, name, start, outside=False):
        self.scene, self.tid, self.tick, self.outside = scene, tid, start, outside
        self.pid = scene.pid
        self.rename(name)

    def rename(self, name):
        self.scene.events.append(("thread", self.tick, self.tid, self.pid, self.tid,
                                  int(self.outside), name))

    def describe(self, title, cgroup, ours=False):
        self.scene.events.append(("process", self.tick, self.pid, title, cgroup, int(ours)))

    def limit(self, cpus, cgroup):
        self.scene.events.append(("limits", self.tick, self.tid, cpus, cgroup))

    def spend(self, ticks, state, frames=(), mark="complete", syscall="", waits_for="", holder=0,
              link="held by", other=""):
        frames = tuple(each if isinstance(each, Frame) else Frame(each) for each in frames)
        mark = "lost" if state == "lost" else mark
        self.scene.events.append(("change", self.tick, self.tid, self.scene.stack(frames),
                                  STATES.index(state), MARKS.index(mark), syscall, waits_for,
                                  holder, LINKS.index(link), other))
        self.scene.spans.append(Span(self.tid, self.tick, ticks, state, frames))
        self.tick += ticks


class Scene:
    """One process, unless process() adds more. Each thread exits after its last tick."""

    def __init__(self, command, host="alpha", labels=(), frequency=100, pid=100):
        self.frequency, self.pid = frequency, pid
        self.begin = ("begin", frequency, START_NS, START_MONOTONIC_NS, host, command, len(labels),
                      *(word for label in labels for word in label))
        self.frames, self.stacks = {}, {}
        self.threads, self.events, self.spans = [], [], []

    def stack(self, frames):
        ids = tuple(self.frames.setdefault(frame, len(self.frames)) for frame in frames)
        return self.stacks.setdefault(ids, len(self.stacks))

    def thread(self, name, start=0, outside=False):
        self.threads.append(Thread(self, self.pid + len(self.threads), name, start, outside))
        return self.threads[-1]

    def process(self, name, *description, **more):
        """The one thread of a further process."""
        thread = self.thread(name)
        thread.pid = thread.tid
        thread.rename(name)
        thread.describe(*description, **more)
        return thread

    def look_at(self, ticks):
        """Leaves gaps between those ticks. Every other gap is told before its look's changes."""
        gaps = [("gap", tick, end) for tick, end in zip(ticks, ticks[1:]) if end > tick + 1]
        self.events = gaps[0::2] + self.events + gaps[1::2]

    def encode(self):
        timed = self.events + [("exit", thread.tick, thread.tid) for thread in self.threads]
        events = [
            self.begin,
            *(("frame", *frame, 0x1000 + 16 * i, "ab12" if frame.module else "")
              for frame, i in self.frames.items()),
            *(("stack", len(ids), *ids) for ids in self.stacks),
            *sorted(timed, key=lambda event: event[1]),
            ("advance", max((thread.tick for thread in self.threads), default=1)),
        ]
        # A lone surrogate stands for a byte that is not UTF-8.
        text = "".join("\0".join(map(str, event)) + "\0" for event in events)
        return text.encode(errors="surrogateescape")

    @property
    def total(self):
        return sum(span.ticks for span in self.spans)

    def ticks_by(self, field):
        totals = Counter()
        for span in self.spans:
            totals[getattr(span, field)] += span.ticks
        return totals

    def ticks_under(self, name):
        return sum(span.ticks for span in self.spans
                   if any(frame.name == name for frame in span.frames))


def server(**session):
    """Ten seconds at 100 Hz, with every state, in round numbers."""
    scene = Scene("server --port 80", **session)
    main = ["_start", Frame("main", file="/src/main.c", line=12)]
    work = [libc("clone3"), libc("start_thread"), "work"]
    parse = [Frame("parse", file="/src/parse.c", line=40), inlined("next_token", "/src/lex.h", 7)]

    def blocked(call, *inside):
        return [libc(call), *kernel("do_syscall_64", *inside, "schedule")]

    thread = scene.thread("server")
    thread.spend(100, "running", main + ["load_config"])
    thread.spend(880, "sleeping", main + blocked("epoll_wait", "ep_poll"), syscall="epoll_wait")
    thread.spend(20, "stopped", main + kernel("do_signal_stop"))

    thread = scene.thread("worker")
    for _ in range(10):
        thread.spend(30, "running", work + parse)
        thread.spend(10, "runnable", work + parse)
        thread.spend(10, "running", work + [libc("write"), *kernel("do_syscall_64", "vfs_write")])
    thread.spend(400, "iowait", work + ["commit"] + blocked("fsync", "ext4_sync_file"),
                 syscall="fsync", waits_for="/var/db/log")
    thread.spend(100, "running", work + ["compact"])

    thread = scene.thread("worker", start=200)
    thread.spend(200, "running", ["recurse"] * 5, mark="truncated")
    thread.spend(50, "lost")
    thread.spend(50, "uninterruptible", work + blocked("mmap", "down_write"), syscall="mmap")
    thread.spend(500, "sleeping", work + ["take_lock"] + blocked("lll_lock_wait", "futex_wait"),
                 syscall="futex", waits_for="futex 0x7f00", holder=101)
    return scene


MARKUP = "</script><img src=x onerror=document.title='run'><!--<script>"
HOSTILE_THREADS = ["semi;colon", "new\nline", "</script>", "byte\udcff", "", "a", "worker 2", "#1",
                   " ", "7", "x 1/2 3.4: y", "\"quoted\\", "nít 線", "__proto__"]
HOSTILE_FRAMES = [MARKUP, "<[u8; 4] as Debug>::fmt", "line\nbreak\u2028", "bad\udcff\udcc0",
                  "(anonymous namespace)::f(int)", "ends in 42", "libfoo.so+0x1a2b", "say \"hi\\\"",
                  "%s%n", "constructor", "", " ", "long" * 2000]


def hostile():
    """Names that would break each format if they were written as they are, at an uneven rate."""
    scene = Scene(MARKUP, host="h\udcff\n</title>", labels=[("k\"", MARKUP)], frequency=997)
    for i, name in enumerate(HOSTILE_THREADS):
        thread = scene.thread(name, start=i)
        for j, function in enumerate(HOSTILE_FRAMES):
            frame = Frame(function, module="/opt/my app (old)/lib\udcff.so", file=MARKUP, line=j)
            thread.spend(1 + (i + j) % 3, "running", [frame])
        thread.spend(2, "running")
        thread.rename(HOSTILE_THREADS[i - 1])
        thread.spend(3, "sleeping", [MARKUP], syscall="read", waits_for=MARKUP)
        thread.rename(name)
        thread.spend(1, "sleeping", mark="incomplete")
    return scene


def large(stacks=100_000, threads=20, shared=0):
    """That many distinct stacks of a tick each: `shared` frames in common, then 9 to 18 more."""
    scene = Scene("large", frequency=1000)
    chance = random.Random(1)
    callers = [[Frame(f"layer{depth}_{i}") for i in range(4)] for depth in range(14)]
    trunks = [[chance.choice(layer[:1 + depth // 2]) for depth, layer in
               enumerate(callers[:chance.randint(6, 14)])] for _ in range(500)]
    trunks = [[Frame(f"outer{i}") for i in range(shared)] + trunk for trunk in trunks]
    tails = [[Frame(f"step{depth}_{i}") for i in range(50)] for depth in range(3)]
    workers = [scene.thread(f"pool-{i % 3}") for i in range(threads)]
    for i in range(stacks):
        tail = [tails[0][i // 2500], tails[1][i // 50 % 50], tails[2][i % 50]]
        workers[i % threads].spend(1, chance.choice(STATES[:3]), chance.choice(trunks) + tail)
    return scene


def idle(threads=4, ticks=1_000_000):
    """Threads that sleep for hours: few events, and four million samples."""
    scene = Scene("idle")
    for i in range(threads):
        scene.thread(f"idle-{i}").spend(ticks, "sleeping", ["main", "nap"])
    return scene
