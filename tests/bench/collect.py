"""Usage: collect.py JOB FREQUENCY TICKS FILE...

Samples a job into each file, for the host to read: with perf if the name ends in .data, else as
the module's own records. It runs as root where the module is loaded.
"""

import contextlib
import os
import subprocess
import sys
import tempfile

import jobs


def collect(pid, frequency, ticks, path):
    with open(path, "wb") as output:
        if path.endswith(".data"):
            subprocess.run(f"perf record -q --no-buildid -e cpu-clock/freq={frequency}/ "
                           f"--call-graph dwarf -m 4096 -o perf.data -p {pid} "
                           f"sleep {ticks / frequency} && cat perf.data",
                           shell=True, stdout=output, check=True)
        else:
            subprocess.run(f"{jobs.PROGRAMS}/capture {pid} {frequency} {ticks} >records && "
                           "cat records", shell=True, stdout=output, check=True)


def main(name, frequency, ticks, *paths):
    paths = [os.path.abspath(path) for path in paths]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory, contextlib.chdir(directory):
        with jobs.start(name) as job:
            for path in paths:
                collect(job.pid, int(frequency), int(ticks), path)


if __name__ == "__main__":
    main(*sys.argv[1:])
