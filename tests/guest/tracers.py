# SPDX-License-Identifier: GPL-2.0
"""The kernel's tracers that replace return addresses, as lines for a guest's script."""

TRACING = "/sys/kernel/debug/tracing"

_TRACERS = {
    "kretprobe": "echo 'r:tests/nap hrtimer_nanosleep' >dynamic_events;"
                 "echo 1 >events/tests/enable",
    "fprobe": "echo 'f:tests/nap hrtimer_nanosleep%return' >dynamic_events;"
              "echo 1 >events/tests/enable",
    "graph": "echo hrtimer_nanosleep do_nanosleep schedule >set_ftrace_filter;"
             "echo function_graph >current_tracer",
}
_UNDO = ("[ ! -e events/tests ] || echo 0 >events/tests/enable; echo >dynamic_events;"
         "echo nop >current_tracer; echo >set_ftrace_filter")


def tracing(*names):
    """Turns these on until the script ends."""
    lines = ";".join(_TRACERS[name] for name in names)
    return f"trap '(cd {TRACING}; {_UNDO})' EXIT\n(cd {TRACING}; {lines})\n"
