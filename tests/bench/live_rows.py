"""The rows that are measured on a running job, module and reader together."""

import os
import re
import subprocess

from jobs import PROGRAMS
from meter import ONCE, PEERS, PY_SPY, WTREAD
from report import megabytes, milliseconds, percent

LABELS = {
    "folded": "wtread, folded",
    "recording": "wtread, recording",
    "wakers": "wtread, --wakers",
    "1khz": "wtread, folded at 1 kHz",
}
# Two windows of the switching job, with no tool, differ by up to half of this.
RESOLUTION = 0.0003
CACHE_LINE = 64


def print_wtread(report, tool, cost, limit, noise):
    stats, slowdown = cost["stats"], cost["slowdown"]
    flaws = [f"{stats[name]} {name}" for name in ("lost", "truncated", "incomplete") if stats[name]]
    if limit and abs(slowdown - limit) < noise:
        report.figure(LABELS[tool], percent(slowdown),
                      f"goal: at most {limit:.1%}: too noisy to say")
    elif limit:
        report.goal(LABELS[tool], percent(slowdown), f"at most {limit:.1%}, nothing lost",
                    slowdown <= limit and not stats["lost"])
    else:
        report.figure(LABELS[tool], percent(slowdown))
    if tool == "folded":
        report.figure("  of it, in wtread", percent(cost["reader"]),
                      f"and {percent(cost['worker'])} in the module's thread")
    report.figure("  start and end, once", milliseconds(cost["one_off"]))
    if flaws:
        report.figure("  of the thread-ticks", f"{stats['samples']:,}", ", ".join(flaws))


def print_counters(report, stats):
    copied, used = (stats[f"stack_bytes_{name}"] / stats["snapshots"] for name in ("read", "used"))
    report.figure("stack bytes copied a sample", f"{copied:,.0f}", f"{used:,.0f} used")
    report.figure("longest interrupt handler", f"{stats['max_irq_ns'] / 1000:.1f} us")
    report.figure("wtread's peak memory", megabytes(stats["reader_peak_bytes"]))


def slowdowns(machine, report, wanted, job, limit, peers=PEERS):
    tools = [tool for tool in ["nothing", *WTREAD, *peers] if tool in wanted]
    costs = machine.measure(job, tools)
    noise = abs(costs["nothing"]["slowdown"]) if "nothing" in costs else 0
    for tool, cost in costs.items():
        if tool in WTREAD:
            limits = {"folded": limit, "wakers": 0.01 if job == "switch" else None}
            print_wtread(report, tool, cost, limits.get(tool), noise)
        else:
            report.figure("no tool (the noise)" if tool == "nothing" else tool,
                          percent(cost["slowdown"]),
                          f"at {cost['hz']:.1f} Hz" if "hz" in cost else "")
    if "folded" in costs:
        print_counters(report, costs["folded"]["stats"])
    return costs


def switch(machine, report, wanted):
    """Two threads that switch constantly"""
    costs = slowdowns(machine, report, wanted, "switch", 0.003)
    if {"folded", *PEERS} <= costs.keys():
        best = min(costs[peer]["slowdown"] for peer in PEERS)
        ours = max(costs["folded"]["slowdown"], RESOLUTION)
        report.goal("best peer against wtread", f"{best / ours:.0f}x", "at least 100x",
                    best >= 100 * ours)


def turns(machine, report, wanted):
    """The same, where neither preempts the other: on arm64 that varies the job's own rate by 1%"""
    slowdowns(machine, report, {"nothing", "folded"} & set(wanted), "turns", None)


def idle_1k(machine, report, wanted):
    """One busy thread beside 1,000 idle ones"""
    slowdowns(machine, report, wanted, "idle-1k", 0.003)


def idle_10k(machine, report, wanted):
    """One busy thread beside 10,000 idle ones"""
    slowdowns(machine, report, wanted, "idle-10k", 0.01)


def redis(machine, report, wanted):
    """Redis under redis-benchmark"""
    slowdowns(machine, report, wanted, "redis", 0.005)


def go(machine, report, wanted):
    """A Go program with 16 busy goroutines"""
    slowdowns(machine, report, wanted, "go", 0.005)


def java(machine, report, wanted):
    """A busy Java thread, 45 frames deep, in a JVM with default flags"""
    slowdowns(machine, report, wanted, "java", 0.01, peers=())


def python(machine, report, wanted):
    """A busy Python thread, 44 frames deep"""
    has_peer = (PROGRAMS / "py-spy").exists()
    slowdowns(machine, report, wanted, "python", 0.01, peers=PY_SPY if has_peer else ())
    if not has_peer:
        report.figure("py-spy", "", "not measured: make bench needs micromamba to fetch it")


def deep(machine, report, wanted):
    """One busy thread with 240 KiB of stack: nearly the most that an interrupt copies"""
    slowdowns(machine, report, {"folded"} & set(wanted), "deep", None)


def once(machine, report, _):
    """One look at 1,000 threads, with names: CPU time from exec to exit"""
    costs = machine.measure("idle-1k", list(ONCE))
    ours, no_inline, theirs, unnamed = (cost["seconds"] for cost in costs.values())
    report.figure("wtread --once", milliseconds(ours))
    report.figure("wtread --once --no-inline", milliseconds(no_inline))
    report.figure("eu-stack", milliseconds(theirs))
    report.figure("eu-stack -q, without names", milliseconds(unnamed))
    report.goal("eu-stack against wtread", f"{theirs / ours:.0f}x", "at least 50x",
                theirs >= 50 * ours)


def loaded(machine, report, _):
    """Module loaded, no reader"""
    if not machine.counts_instructions:
        report.figure("not measured", "", "it would unload this machine's module")
        return
    slowdown = 1 / (1 + machine.measure("switch", ["unloaded"])["unloaded"]["slowdown"]) - 1
    report.goal("two threads that switch", percent(slowdown), f"under {RESOLUTION:.2%}",
                abs(slowdown) < RESOLUTION)


def member_offset(types, structure, member):
    layout = subprocess.run(["pahole", "-C", structure, types], capture_output=True, text=True,
                            check=True).stdout
    return int(re.search(rf"\b{member}\b[^;\n]*;\s*/\*\s*(\d+)", layout)[1])


def lines(machine, report, _):
    """Cache lines read for an idle thread at each tick, from the kernel's layout"""
    # What wts_task_wake_count() reads. A task_struct starts on a line.
    base = member_offset(machine.types, "task_struct", "sched_info")
    touched = {(base + member_offset(machine.types, "sched_info", member)) // CACHE_LINE
               for member in ("pcount", "last_queued")}
    report.figure("of its task_struct", str(len(touched)))
    report.figure("of the array of tasks", f"1/{CACHE_LINE // 8}")


def cpus(machine, report, wanted):
    """Four busy threads on four CPUs"""
    if not machine.counts_instructions and len(os.sched_getaffinity(0)) < 4:
        report.figure("not measured", "", "this machine has fewer CPUs")
        return
    tools = [tool for tool in ("folded", "1khz") if tool in wanted]
    # Instruction-counted CPUs share one clock, so a share of their work is a share of one CPU.
    scale = 1 if machine.counts_instructions else 4
    for tool, cost in machine.measure("busy-4", tools, 4).items():
        stats = cost["stats"]
        report.figure(LABELS[tool], percent(scale * cost["slowdown"]), "of one CPU")
        report.goal("  lost", percent(stats["lost"] / stats["samples"]),
                    f"under 1% (at {stats['rate_achieved']:.0f} Hz)",
                    stats["lost"] < 0.01 * stats["samples"])
