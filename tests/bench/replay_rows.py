"""The rows that time the reader alone, on this machine's processor, over captured records."""

import json
import os
import re
import subprocess
import tempfile

from jobs import PROGRAMS
from machines import RESULTS, TOP
from report import megabytes, milliseconds

FREQUENCY = 2000
SAMPLES = 20000
# 30 frames with work, main and the C library's three.
DEEP_JOB = "job -d 25 -p 1024"


def timed(command, source=os.devnull):
    """The CPU seconds, standard output and standard error of a command."""
    environment = {name: text for name, text in os.environ.items() if name != "DEBUGINFOD_URLS"}
    with open(source) as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(command, stdin=stdin, stdout=out, stderr=err, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(f"{command[0]} failed: {err.read().decode()}")
        return usage.ru_utime + usage.ru_stime, out.read(), err.read()


def replay(name, *options):
    """The best of five runs, with replay.c's counters."""
    seconds, _, err = min(timed([PROGRAMS / "replay", *options], RESULTS / name) for _ in range(5))
    counters = json.loads(err)
    # Not zero: the first ticks come before the module has sent thousands of mappings.
    if counters["partial"] > counters["samples"] / 100:
        raise subprocess.SubprocessError(f"{name} has partial stacks: {counters}")
    return {**counters, "seconds": seconds}


def perf_script(*options):
    seconds, out, _ = min(timed(["perf", "script", "-f", "-i", RESULTS / "perf.data", *options])
                          for _ in range(2))
    return {"seconds": seconds, "snapshots": out.count(b"cpu-clock"),
            "frames": len(re.findall(rb"^\t", out, re.MULTILINE))}


def collect(machine, job, ticks, *names):
    machine.python("collect.py", job, FREQUENCY, ticks, *(f"{machine.results}/{n}" for n in names))


def print_run(report, label, run):
    report.figure(label, milliseconds(run["seconds"]),
                  f"{run['snapshots']:,} samples of {run['frames'] / run['snapshots']:.1f} frames")
    return run["seconds"] / run["snapshots"]


def compare(report, *options):
    ours = print_run(report, " ".join(["wtread's pipeline", *options]),
                     replay("deep.records", *options))
    return print_run(report, " ".join(["perf script", *options]), perf_script(*options)) / ours


def pipeline(machine, report, _):
    """From samples to named stacks: CPU time from exec to exit"""
    collect(machine, DEEP_JOB, SAMPLES, "deep.records", "perf.data")
    ratio = compare(report)
    report.goal("perf against wtread, a sample", f"{ratio:.0f}x", "at least 50x", ratio >= 50)
    report.figure("perf against wtread, a sample", f"{compare(report, '--no-inline'):.0f}x")
    (RESULTS / "perf.data").unlink()


def scaling(machine, report, _):
    """The pipeline's time and memory, from 1,000 threads, 1,000 mappings and 2,000 ticks"""
    def run(threads=1000, mappings=1000, ticks=2000):
        collect(machine, f"{DEEP_JOB} -i {threads} -m {mappings}", ticks, "scaling.records")
        return replay("scaling.records")

    base = run()
    report.figure("time", milliseconds(base["seconds"]))
    report.goal("peak memory", megabytes(base["peak_bytes"]), "under 50 MB",
                base["peak_bytes"] < 50e6)
    for name, value in (("threads", 10000), ("mappings", 10000), ("ticks", 20000)):
        larger = run(**{name: value})
        for label, key in (("time", "seconds"), ("memory", "peak_bytes")):
            ratio = larger[key] / base[key]
            report.goal(f"{label} at ten times the {name}", f"{ratio:.2f}x", "at most 10x",
                        ratio <= 10)


def unwind(machine, report, _):
    """Unwinding, a frame at a time"""
    status = subprocess.run(["make", "-s", "-C", TOP, "bench-unwind"], check=False).returncode
    report.goal("make bench-unwind", f"status {status}", "15x libunwind and 20x libdw", not status)
