"""The programs that people open the output formats with."""

import gzip
import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
PROFILE_PROTO = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
ROOT = Path(__file__).resolve().parents[3]
PROFILER_CLI = ROOT / "build/npm/node_modules/.bin/profiler-cli"


def run(*command, timeout=60, **how):
    done = subprocess.run(command, capture_output=True, timeout=timeout, **how)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout.decode()


def flamegraph_pl_total(path):
    """flamegraph.pl drops a line that it cannot read and exits with 0, so only the total tells."""
    svg = run("perl", FLAMEGRAPH_PL, "--minwidth", "50", path)
    return int(re.search(r"<title>all \(([\d,]+) samples", svg)[1].replace(",", ""))


def pprof(*arguments):
    return run("go", "tool", "pprof", *arguments)


def pprof_top(*arguments):
    """The total, and (own, cumulative) ticks by function."""
    text = pprof("-top", "-sample_index=samples", "-nodefraction=0", "-nodecount=0", *arguments)
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*)$", text, re.M)
    total = int(re.search(r"accounting for (\d+),", text)[1])
    return total, {name: (int(own), int(cumulative)) for own, cumulative, name in rows}


def pprof_tags(*arguments):
    """Ticks by label and value."""
    tags = {}
    for block in pprof("-tags", "-sample_index=samples", *arguments).split("\n\n"):
        if key := re.match(r"\s*(\S+): Total", block):
            rows = re.findall(r"^ *([\d.]+) \( *[\d.]+%\): (.*)$", block, re.M)
            tags[key[1]] = {value: float(ticks) for ticks, value in rows}
    return tags


def protoc_decode(path):
    """Stricter than pprof: it refuses text that is not UTF-8."""
    return run("protoc", "--decode=perftools.profiles.Profile", f"-I{PROFILE_PROTO.parent}",
               PROFILE_PROTO, input=gzip.decompress(path.read_bytes()))


class FirefoxProfiler:
    """The Firefox Profiler's own loader, as a daemon that leaving the context always stops.

    "profiler-cli load" gives its daemon half a second to start and then abandons it, so the daemon
    runs in the foreground form, as our own child.
    """

    def __enter__(self):
        assert PROFILER_CLI.exists(), 'run "make test-programs" first'
        # Not pytest's folder: the path of the daemon's socket must be short.
        self.folder = tempfile.TemporaryDirectory()
        self.environment = {**os.environ, "PROFILER_CLI_NO_SYMBOLICATE": "1",
                            "PROFILER_CLI_SESSION_DIR": self.folder.name}
        self.daemon = None
        return self

    def __exit__(self, *failure):
        if self.daemon:
            self.daemon.kill()
            self.daemon.wait()
        self.folder.cleanup()

    def run(self, *arguments):
        return run("node", PROFILER_CLI, *arguments, "--session", "test", env=self.environment)

    def ask(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def logs(self):
        return "".join(log.read_text() for log in Path(self.folder.name).glob("*.log"))

    def load(self, path):
        """Once only. Returns the threads by id."""
        self.daemon = subprocess.Popen(
            ["node", PROFILER_CLI, "--daemon", path, "--session", "test"], env=self.environment)
        deadline = time.monotonic() + 120
        while "Profile loaded successfully" not in (logs := self.logs()):
            assert self.daemon.poll() is None and time.monotonic() < deadline, logs
            assert "Failed to load" not in logs, logs
            time.sleep(0.05)
        threads = self.ask("thread", "list")["threads"]
        self.all_threads = ",".join(thread["threadHandle"] for thread in threads)
        return {thread["tid"]: thread for thread in threads}

    def categories(self, thread=None):
        """Ticks by category."""
        breakdown = self.ask("thread", "samples", "--include-idle",
                             "--thread", thread or self.all_threads)["categoryBreakdown"]
        return Counter({each["name"]: each["samples"] for each in breakdown["categories"]})

    def functions(self):
        """Cumulative ticks by function."""
        found = self.ask("thread", "functions", "--include-idle", "--limit", "0",
                         "--thread", self.all_threads)["functions"]
        return {each["name"]: each["totalSamples"] for each in found}
