"""Where the jobs run: an instruction-counted guest, or this machine."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]
RESULTS = TOP / "build/bench"

sys.path.append(str(TOP / "tests/vm"))
from arch import ARCH  # noqa: E402
from guest import Guest, GuestError, Shape, build_module  # noqa: E402

TIME_LIMIT = 1800  # for one script, in the host's seconds
# khugepaged would take milliseconds of one window in ten.
CALM = "echo 1000000000 >/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs"
FAILURES = (GuestError, subprocess.SubprocessError)


class Machine:
    """Subclasses have run(script, cpus), and results, which is RESULTS as a script sees it."""

    def __init__(self, seconds):
        self.seconds = seconds
        RESULTS.mkdir(parents=True, exist_ok=True)

    def python(self, program, *arguments, cpus=1):
        return self.run(shlex.join(map(str, ["python3", "-B", HERE / program, *arguments])), cpus)

    def measure(self, job, tools, cpus=1):
        """What meter.py finds, by tool."""
        if not tools:
            return {}
        lines = self.python("meter.py", f"--seconds={self.seconds}", f"--cpus={cpus}", job, *tools,
                            cpus=cpus)
        return {tool: cost for line in lines.splitlines()
                for tool, cost in json.loads(line).items()}

    def close(self):
        pass


class Emulated(Machine):
    counts_instructions = True
    results = "/results"

    def __init__(self, kernel, seconds):
        super().__init__(seconds or 1)
        self.kernel = kernel
        self.types = build_module(kernel)
        self.guest = None

    def __str__(self):
        return f"Linux {self.kernel} for {ARCH.name} in QEMU, one instruction a nanosecond"

    def run(self, script, cpus):
        # At its own path, so that the files named in a capture can be opened on the host.
        shape = Shape(cpus=cpus, icount=0, shares=(str(TOP), "/etc/java-17-openjdk"))
        if self.guest is None or self.guest.shape != shape:
            self.close()
            self.guest = Guest(self.kernel, shape, results=RESULTS, lifetime=4 * TIME_LIMIT)
            self.guest.run(CALM)
        output = self.guest.run(f"export BENCH_TREE={ARCH.tree}\n{script}", TIME_LIMIT).stdout
        self.guest.check_kernel()
        return output

    def close(self):
        if self.guest:
            self.guest.close()
            self.guest = None


class Native(Machine):
    """Never loads or unloads the module."""

    counts_instructions = False
    results = RESULTS
    types = "/sys/kernel/btf/vmlinux"

    def __init__(self, seconds):
        if os.geteuid():
            sys.exit("bench: --native needs root; run it under sudo")
        if not os.path.exists("/dev/wtsample"):
            sys.exit("bench: --native needs the module loaded; run 'modprobe wtsample'")
        super().__init__(seconds or 5)

    def __str__(self):
        return f"Linux {os.uname().release} on this machine"

    def run(self, script, cpus):
        environment = {**os.environ, "PATH": f"{TOP}:{os.environ['PATH']}:/usr/sbin"}
        return subprocess.run(script, shell=True, env=environment, check=True, text=True,
                              stdout=subprocess.PIPE, timeout=TIME_LIMIT).stdout
