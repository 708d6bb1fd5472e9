"""What the tests of names share, on the host and in guests."""

import http.server
import os
import re
import shutil
import subprocess
import threading
from collections import namedtuple
from pathlib import Path

from arch import ARCH

TOP = Path(__file__).resolve().parents[2]
SOURCES = TOP / "tests/host/names"
ENVIRONMENT = {key: value for key, value in os.environ.items() if "DEBUGINFOD" not in key}

Frame = namedtuple("Frame", "name file line")


def run(*command, **options):
    """The tools that make programs are those for the guests' architecture."""
    if command[0] in ("gcc", "objcopy", "strip"):
        command = (*ARCH.tool(command[0]), *command[1:])
    options.setdefault("env", ENVIRONMENT)
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", timeout=120, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result


def parse_chain(line):
    cells = line.rstrip("\n").split("\t")
    return [Frame(cells[i], cells[i + 1], int(cells[i + 2])) for i in range(0, len(cells), 3)]


def resolve(addresses, *arguments, **options):
    """Each address's frames, outermost first, and the advice for the summary."""
    result = run(TOP / "build/host/resolve", *arguments,
                 input="".join(f"{address:x}\n" for address in addresses), **options)
    chains = [parse_chain(line) for line in result.stdout.split("\n")[:-1]]
    assert len(chains) == len(addresses)
    return chains, result.stderr


def names(address, *arguments, **options):
    return [frame.name for frame in resolve([address], *arguments, **options)[0][0]]


def functions(path, *flags):
    """Name -> range of addresses."""
    rows = (line.split() for line in run("nm", "-S", *flags, path).stdout.splitlines())
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tTwW"}


def call_of(path, callee):
    """The address of the first call of a function in another library."""
    return int(re.search(rf"(\w+):\s+call .*<{callee}@plt>",
                         run("objdump", "-d", "--no-show-raw-insn", path).stdout)[1], 16)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def build_id_path(path):
    identifier = build_id(path)
    return f"usr/lib/debug/.build-id/{identifier[:2]}/{identifier[2:]}.debug"


def place(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, destination))


def split(program):
    """Strips the program, and returns its debug file."""
    debug = program.with_name(program.name + ".debug")
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    run("strip", program)
    return debug


def add_mini_debug_info(program, debug):
    mini = program.with_name(program.name + ".mini")
    run("objcopy", "--strip-debug", debug, mini)
    run("xz", "-f", mini)
    run("objcopy", "--add-section", f".gnu_debugdata={mini}.xz", program)


class Debuginfod(http.server.ThreadingHTTPServer):
    """A server on loopback for the files in .files, by build id.

    With .stalled, it is silent. With .chunks, it pads a file by that many chunks, one in 0.1 s,
    and gives no length.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def send_in_chunks(self, body):
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for chunk in [body, *[bytes(1 << 18)] * self.server.chunks, b""]:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
                self.server.closing.wait(0.1)

        def do_GET(self):
            self.server.requests.append(self.path)
            if self.server.stalled:
                self.server.closing.wait()
                return
            file = self.server.files.get(self.path.split("/")[2])
            body = file.read_bytes() if file else b""
            self.send_response(200 if file else 404)
            if self.server.chunks:
                self.send_in_chunks(body)
                return
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.files, self.requests, self.stalled, self.chunks = {}, [], False, 0
        self.closing = threading.Event()
        self.environment = {**ENVIRONMENT, "DEBUGINFOD_CACHE_PATH": str(cache), "no_proxy": "*",
                            "DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server_port}"}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that hangs up is part of the tests."""

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        super().__exit__(*exception)
