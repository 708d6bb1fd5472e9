"""The jobs that are profiled. Each runs until it is closed, and says how much work it has done."""

import contextlib
import mmap
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

# A guest of another architecture is told of the tree that was built for it.
PROGRAMS = Path(os.environ.get("BENCH_TREE", Path(__file__).resolve().parents[2]),
                "build/bench/bin")

COMMANDS = {
    "switch": "job -x",
    "turns": "job -t -x",
    "busy": "job",
    "idle-1k": "job -i 1000",
    "idle-10k": "job -i 10000",
    "go": "go-job",
    "java": "java-job",
    "python": "python-job",
    "busy-4": "job -b 4",
    "deep": "job -k 240",
}


def wait_until(condition, what, *processes):
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline or any(p.poll() is not None for p in processes):
            raise RuntimeError(f"gave up waiting for {what}")
        time.sleep(0.01)


class Job(contextlib.ExitStack):
    pid = None

    def spawn(self, *command):
        process = self.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        self.callback(process.kill)
        return process

    def threads(self):
        return int(re.search(r"Threads:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1])


class Counting(Job):
    """job.c, job.go, job.py or Job.java."""

    def __init__(self, command):
        super().__init__()
        program, *arguments = command.split()
        with open("counters", "w+b") as file:
            file.truncate(4096)
            self.counters = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")[::8]
        process = self.spawn(PROGRAMS / program, "counters", *arguments)
        self.pid = process.pid
        wait_until(self.units, command, process)

    def units(self):
        return sum(self.counters)


class Redis(Job):
    """The server is the target. Its client shares the CPU, over loopback."""

    def __init__(self):
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = free.getsockname()
        port = str(address[1])
        os.symlink(shutil.which("redis-check-rdb"), "redis-server")
        server = self.spawn("./redis-server", "--bind", address[0], "--port", port, "--save", "")
        self.pid = server.pid
        wait_until(lambda: self.connect(address), "redis-server", server)
        # With more connections, the sizes of their batches vary the rate more than wtread does.
        client = self.spawn("redis-benchmark", "-p", port, "-q", "-t", "set", "-c", "1",
                            "-n", "2000000000")
        wait_until(lambda: self.units() > 1000, "redis-benchmark", server, client)

    def connect(self, address):
        with contextlib.suppress(ConnectionRefusedError):
            self.connection = self.enter_context(socket.create_connection(address))
            return True
        return False

    def units(self):
        self.connection.sendall(b"INFO stats\r\n")
        return int(re.search(rb"total_commands_processed:(\d+)", self.connection.recv(65536))[1])


def start(name):
    return Redis() if name == "redis" else Counting(COMMANDS.get(name, name))
