"""Runs one job, attaches each tool to it in turn, and prints what each cost as JSON.

It runs as root where the module is loaded. The job keeps its CPUs busy, so whatever a tool does,
in any process, kernel thread or interrupt, shows as work that the job did not do.
"""

import argparse
import collections
import contextlib
import gc
import json
import os
import re
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import jobs

# Four of wtread's wake-ups make a second, so each window holds a whole number of them.
STEP = 0.25
PEER_SECONDS = 0.25
AFTERMATH = 0.05  # for the kernel to free what a tool left
MOST_SETTLING_STEPS = 12
QUIET = 0.02  # of a CPU
# poll, wait4 and clock_nanosleep
WAITING_CALLS = {"x86_64": ("7", "61", "230"), "aarch64": ("73", "260", "115")}

WTREAD = {
    "folded": "-o out.folded",
    "recording": "-o out.wt",
    "wakers": "--wakers -o out.folded",
    "1khz": "-F 1000 -o out.folded",
}
PEERS = {
    "perf": "perf record -q --no-buildid -e cpu-clock/freq=100/ -e sched:sched_switch "
            "--switch-events --call-graph dwarf -o perf.data -p {pid}",
    "offcputime": "offcputime -p {pid}",
    "eu-stack": "sh -c 'while :; do eu-stack -q -p {pid}; sleep 0.01; done'",
}
# Only --native has the C frames too, and only --nonblocking leaves the target running.
PY_SPY = {"py-spy": "", "py-spy-native": "--native", "py-spy-nonblocking": "--nonblocking"}
# A profile without these would be cheap for the wrong reason.
OWN_FRAMES = {"java": "Job.even;Job.odd;Job.even", "python": "even;odd;even"}
ONCE = {
    "once": "wtread --once -p {pid}",
    "once-no-inline": "wtread --once --no-inline -p {pid}",
    "once-eu-stack": "eu-stack -p {pid}",
    "once-eu-stack-q": "eu-stack -q -p {pid}",
}

Mark = collections.namedtuple("Mark", "time units")


def rate(first, last):
    return (last.units - first.units) / (last.time - first.time)


def cpu_seconds(pid):
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid() gives


def worker_of(pid):
    """The module's thread for this wtread."""
    for comm in Path("/proc").glob("[0-9]*/comm"):
        os.sched_yield()  # that thread has our priority
        with contextlib.suppress(OSError):
            if comm.read_bytes().strip() in (b"wtsample/%d" % pid, (b"wtsample/%d" % pid)[:15]):
                return int(comm.parent.name)
    raise RuntimeError("the module has no thread for wtread")


class Tool(contextlib.AbstractContextManager):
    """A process group. It starts and ends at top priority, which only saves us waiting."""

    def __init__(self, command):
        self.command = command
        with open("stdout", "w") as stdout, open("stderr", "w") as stderr:
            self.process = subprocess.Popen(f"exec {command}", shell=True, stdout=stdout,
                                            stderr=stderr, process_group=0)
        self.set_nice(-20)

    def __exit__(self, kind, error, _):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        if isinstance(error, Exception):
            error.add_note(f"{self.command}\n{Path('stderr').read_text()[-2000:]}")

    def set_nice(self, nice):
        os.setpriority(os.PRIO_PGRP, self.process.pid, nice)

    def await_attached(self):
        calls = WAITING_CALLS[os.uname().machine]
        call = Path(f"/proc/{self.process.pid}/syscall")
        jobs.wait_until(lambda: call.read_text().split()[0] in calls, "it to attach", self.process)

    def await_quiet(self):
        """Until the first stacks are named, which starts at wtread's first wake-up."""
        time.sleep(STEP)
        for _ in range(MOST_SETTLING_STEPS):
            before = cpu_seconds(self.process.pid)
            time.sleep(STEP)
            if cpu_seconds(self.process.pid) - before < QUIET * STEP:
                return

    def interrupt(self):
        if self.process.poll() is not None:
            raise RuntimeError("it ended early")
        self.set_nice(-20)
        os.killpg(self.process.pid, signal.SIGINT)

    def finish(self, *good):
        if self.process.wait() not in (0, *good):
            raise RuntimeError(f"exit status {self.process.returncode}")
        time.sleep(AFTERMATH)


class Meter:
    def __init__(self, job, seconds):
        self.job = job
        self.seconds = seconds
        time.sleep(STEP)
        self.alone = rate(*self.window(seconds))

    def mark(self):
        units = self.job.units()
        return Mark(time.monotonic(), units)

    def window(self, seconds):
        first = self.mark()
        time.sleep(seconds)
        return first, self.mark()

    def slowdown(self, first, last):
        return self.alone / rate(first, last) - 1

    def taken(self, first, last):
        """The seconds that the job lost."""
        return last.time - first.time - (last.units - first.units) / self.alone

    def nothing(self):
        """The faster of the two windows becomes the baseline, so that noise never flatters."""
        window = self.window(self.seconds)
        result = {"slowdown": self.slowdown(*window)}
        self.alone = max(self.alone, rate(*window))
        return result

    def unloaded(self):
        """Only in a test guest."""
        subprocess.run(["rmmod", "wtsample"], check=True)
        time.sleep(AFTERMATH)
        result = self.nothing()
        subprocess.run(["insmod", "/wtsample.ko"], check=True)
        time.sleep(AFTERMATH)
        return result

    def wtread(self, options, seconds):
        start, own_start = self.mark(), time.process_time()
        with Tool(f"wtread -q --stats -p {self.job.pid} {options}") as tool:
            tool.await_attached()
            pids = [tool.process.pid, worker_of(tool.process.pid)]
            tool.await_quiet()
            tool.set_nice(0)
            before = [cpu_seconds(pid) for pid in pids]
            first, last = self.window(seconds)
            reader, worker = (cpu_seconds(pid) - was for pid, was in zip(pids, before))
            tool.interrupt()
            tool.finish()
        taken = self.taken(start, self.mark()) - (time.process_time() - own_start)
        stats = json.loads(Path("stderr").read_text().splitlines()[-1])
        share = self.taken(first, last) / (last.time - first.time)
        return {"slowdown": self.slowdown(first, last), "stats": stats,
                "reader": reader / seconds, "worker": worker / seconds,
                "one_off": taken - share * stats["ticks"] / stats["frequency"]}

    def peer(self, name):
        with Tool(PEERS[name].format(pid=self.job.pid)) as tool:
            tool.await_attached()
            tool.set_nice(0)
            time.sleep(AFTERMATH)
            start = os.path.getsize("stdout")
            first, last = self.window(PEER_SECONDS)
            end = os.path.getsize("stdout")
            tool.interrupt()
            tool.finish(-signal.SIGINT)
        # An interrupted eu-stack can leave its target stopped.
        os.kill(self.job.pid, signal.SIGCONT)
        result = {"slowdown": self.slowdown(first, last)}
        if name == "eu-stack":
            stacks = Path("stdout").read_bytes()[start:end].count(b"TID ")
            result["hz"] = stacks / self.job.threads() / (last.time - first.time)
        if name == "perf":
            os.unlink("perf.data")
        return result

    def py_spy(self, options):
        with Tool(f"{jobs.PROGRAMS}/py-spy record --rate 100 --idle --format raw -o out.folded "
                  f"{options} --pid {self.job.pid}") as tool:
            jobs.wait_until(lambda: "Sampling" in Path("stdout").read_text(), "it to attach",
                            tool.process)
            start = time.monotonic()
            time.sleep(STEP)
            tool.set_nice(0)
            first, last = self.window(self.seconds)
            tool.interrupt()
            tool.finish()
        samples = int(re.search(r"Samples: (\d+)", Path("stdout").read_text())[1])
        return {"slowdown": self.slowdown(first, last), "hz": samples / (last.time - start)}

    def once(self, command):
        start = self.mark()
        with Tool(command.format(pid=self.job.pid)) as tool:
            tool.finish()
            taken = self.taken(start, self.mark())
            if " -q " not in command and "idle" not in Path("stdout").read_text():
                raise RuntimeError("its output lacks the job's function names")
        return {"seconds": taken}

    def measure(self, name):
        if name in WTREAD:
            return self.wtread(WTREAD[name], self.seconds * (STEP if name == "1khz" else 1))
        if name in PEERS:
            return self.peer(name)
        if name in PY_SPY:
            return self.py_spy(PY_SPY[name])
        if name in ONCE:
            return self.once(ONCE[name])
        return self.unloaded() if name == "unloaded" else self.nothing()


def warm_up():
    """Reads the files that naming needs, which a guest would fetch from its host the first time."""
    with jobs.start("busy") as job:
        for name in ("once", "once-eu-stack"):
            with Tool(ONCE[name].format(pid=job.pid)) as tool:
                tool.finish()


def check_frames(frames):
    """The job's thread never sleeps, and is the only one that is busy."""
    ticks = collections.Counter()
    for line in Path("out.folded").read_text().splitlines():
        if "[sleeping]" not in line:
            ticks[frames in line and "[incomplete]" not in line] += int(line.rpartition(" ")[2])
    if ticks[True] <= 3 * ticks[False]:
        raise RuntimeError(f"{frames} is whole in {ticks[True]} of {ticks.total()} busy samples")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="of each steady window")
    parser.add_argument("--cpus", type=int, default=1)
    parser.add_argument("job")
    parser.add_argument("tools", nargs="+",
                        choices=["nothing", "unloaded", *WTREAD, *PEERS, *PY_SPY, *ONCE])
    options = parser.parse_args()

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.cpus:])
    os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    resource.setrlimit(resource.RLIMIT_NOFILE, (1 << 16, 1 << 16))  # perf: two for each thread
    gc.disable()
    os.environ.pop("DEBUGINFOD_URLS", None)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory, contextlib.chdir(directory):
        warm_up()
        with jobs.start(options.job) as job:
            meter = Meter(job, options.seconds)
            for tool in options.tools:
                print(json.dumps({tool: meter.measure(tool)}), flush=True)
                if tool == "folded" and options.job in OWN_FRAMES:
                    check_frames(OWN_FRAMES[options.job])


if __name__ == "__main__":
    main()
