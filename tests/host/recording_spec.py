# SPDX-License-Identifier: GPL-2.0
"""A second reader of recordings, which knows only what docs/recording.md says.

As a program, it prints the records that lie between SESSION and END.
"""

import io
import struct
import subprocess
import sys
import zlib
from collections import Counter
from pathlib import Path

STATES = ("running", "runnable", "sleeping", "uninterruptible", "iowait", "stopped", "lost")
MARKS = (None, "truncated", "incomplete", "lost")
STRING, FRAME, STACK, FORGET, TICK, THREAD, EXIT, END = range(2, 10)


def blocks(data):
    """The raw bytes of each block."""
    assert struct.unpack_from("<8sII", data) == (b"\x89WTS\r\n\x1a\n", 1, zlib.crc32(data[:12]))
    at, stored, sizes = 16, b"", []
    while at < len(data):
        sequence, size, raw_size, stored_crc, crc = struct.unpack_from("<5I", data, at)
        piece = data[at + 20:at + 20 + size]
        assert (sequence, stored_crc) == (len(sizes), zlib.crc32(piece))
        assert crc == zlib.crc32(data[at:at + 16])
        at, stored = at + 20 + size, stored + piece
        sizes.append(raw_size)
    raw = subprocess.run(["zstd", "-d"], input=stored, capture_output=True, check=True).stdout
    assert len(raw) == sum(sizes)
    stream = io.BytesIO(raw)
    return [stream.read(size) for size in sizes]


class Records(io.BytesIO):
    def byte(self):
        return self.read(1)[0]

    def u(self, signed=False):
        value, shift, byte = 0, 0, 0x80
        while byte & 0x80:
            byte = self.byte()
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value - (1 << shift) if signed and byte & 0x40 else value

    def s(self):
        return self.u(signed=True)

    def text(self):
        return bytes(iter(self.byte, 0)).decode()


def read_change(records, bits, thread, stacks):
    if bits & 1:
        thread["frames"] = stacks[records.u()]
    if bits & 2:
        thread["mark"], thread["state"] = divmod(records.byte(), 16)
    for bit, skip in ((4, records.u), (8, records.text), (16, records.u), (32, records.s),
                      (64, records.s)):
        if bits & bit:
            skip()


def folded_line(thread):
    mark, state = MARKS[thread["mark"]], STATES[thread["state"]]
    return ";".join([thread["name"], *([f"[{mark}]"] if mark else []), *thread["frames"],
                     *([] if state in ("running", "lost") else [f"[{state}]"])])


def folded(data):
    """Ticks by line, as wtread --no-demangle gives them."""
    records = Records(b"".join(blocks(data)[1:]))
    strings, frames, stacks = [""], [None], [[]]
    threads, number, ticks = {}, 0, Counter()
    while (kind := records.byte()) != END:
        if kind == STRING:
            strings.append(records.text())
        elif kind == FRAME:
            name, *_, flags = (records.u() for _ in range(7))
            frames.append(strings[name] + ("_[k]" if flags & 1 else ""))
        elif kind == STACK:
            shared = stacks[records.u()][:records.u()]
            stacks.append(shared + [frames[records.u()] for _ in range(records.u())])
        elif kind == FORGET:
            strings, frames, stacks = [""], [None], [[]]
        elif kind == TICK:
            passed, number = records.u(), 0
            for thread in threads.values():
                ticks[folded_line(thread)] += passed
        elif kind == THREAD:
            number += records.s()
            *_, name = records.u(), records.s(), records.text()
            threads.setdefault(number, {"frames": [], "mark": 3, "state": 6})["name"] = name
        elif kind == EXIT:
            number += records.s()
            del threads[number]
        else:
            assert kind >= 128
            number += records.s()
            read_change(records, kind, threads[number], stacks)
    return ticks


if __name__ == "__main__":
    sys.stdout.buffer.write(b"".join(blocks(Path(sys.argv[1]).read_bytes())[1:-1]) + b"\n")
