# SPDX-License-Identifier: GPL-2.0
"""A second reader of recordings, which knows only what docs/recording.md says.

As a program, it prints the records that lie between SESSION and END.
"""

import io
import struct
import subprocess
import sys
import zlib
from collections import Counter, defaultdict
from pathlib import Path

STATES = ("running", "runnable", "sleeping", "uninterruptible", "iowait", "stopped", "lost",
          "throttled", "frozen")
LINKS = ("held by", "waiting for", "woken by")
MARKS = (None, "truncated", "incomplete", "lost")
COUNTERS = ("module_ticks", "ticks_skipped", "lost_ring", "lost_torn", "lost_budget",
            "threads_refused", "births_missed", "malformed_records", "ticks_in_gaps",
            "ticks_late", "threads_unseen")
SESSION, STRING, FRAME, STACK, FORGET, TICK, THREAD, EXIT, END, HEALTH, GAP = range(1, 12)
LINK, LIMITS, OUTSIDE = 13, 14, 16


def zstd(data, *options):
    return subprocess.run(["zstd", *options], input=data, capture_output=True, check=True).stdout


def header_is_intact(data, at):
    return data[at + 16:at + 20] == struct.pack("<I", zlib.crc32(data[at:at + 16]))


def blocks(data):
    """The raw bytes of each block."""
    assert struct.unpack_from("<8s4xI", data) == (b"\x89WTS\r\n\x1a\n", zlib.crc32(data[:12]))
    at, stored, sizes = 16, b"", []
    while at < len(data):
        sequence, size, raw_size, stored_crc = struct.unpack_from("<4I", data, at)
        piece = data[at + 20:at + 20 + size]
        assert (sequence, stored_crc) == (len(sizes), zlib.crc32(piece))
        assert header_is_intact(data, at)
        at, stored = at + 20 + size, stored + piece
        sizes.append(raw_size)
    raw = zstd(stored, "-d")
    assert len(raw) == sum(sizes)
    stream = io.BytesIO(raw)
    return [stream.read(size) for size in sizes]


class Fields(io.BytesIO):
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


def has_size(kind, version):
    return version > 1 and kind != TICK and kind < 128


def records(raw, version):
    """Each record's type and fields. Fields without a size must be read before the next."""
    stream = Fields(raw)
    while stream.tell() < len(raw):
        kind = stream.byte()
        yield kind, Fields(stream.read(stream.u())) if has_size(kind, version) else stream


def end_tick(data):
    """From the last block alone."""
    at = next(at for at in range(len(data) - 21, 0, -1) if header_is_intact(data, at))
    (kind, fields), = records(zstd(data[at + 20:], "-d"), data[8])
    tick, offset = fields.u(), fields.u()
    assert (kind, offset) == (END, at)
    return tick


def read_change(fields, bits, thread, stacks):
    if bits & 1:
        thread["frames"] = stacks[fields.u()]
    if bits & 2:
        thread["mark"], thread["state"] = divmod(fields.byte(), 16)
    for bit, name, read in ((4, "call", fields.u), (8, "object", fields.text),
                            (16, "holder", fields.u), (32, "cpu", fields.s),
                            (64, "switches", fields.s)):
        if bits & bit:
            thread[name] = read()


def own_frames(thread):
    mark, state = MARKS[thread["mark"]], STATES[thread["state"]]
    return [*([f"[{mark}]"] if mark else []), *thread["frames"],
            *([] if state in ("running", "lost") else [f"[{state}]"])]


def chain_frames(thread, threads):
    """Of a chain that has no cycle."""
    holder = threads.get(thread.get("holder", 0) - 1)
    name = holder["name"] if holder else thread.get("other")
    link = [f"[{LINKS[thread.get('link', 0)]} {name}]"] if name else []
    return link + (own_frames(holder) + chain_frames(holder, threads) if holder else [])


def folded_line(thread, threads):
    return ";".join([thread["name"], *own_frames(thread),
                     *(chain_frames(thread, threads) if threads else [])])


def limits(data):
    """Each pair of CPUs and cgroup that is given for a thread."""
    found = set()
    for kind, fields in records(b"".join(blocks(data)[1:]), data[8]):
        if kind == LIMITS:
            found.add((fields.u(), fields.text(), fields.text())[1:])
        elif kind == TICK:
            fields.u()
        elif kind >= 128:
            fields.s()
            read_change(fields, kind, {}, defaultdict(list))
    return found


def gap_ticks(data):
    """The ticks, counted from the file's first, at which no thread was looked at."""
    tick, unseen = 0, []
    for kind, fields in records(b"".join(blocks(data)[1:]), data[8]):
        if kind == TICK:
            tick += fields.u()
        elif kind == GAP:
            start = tick + fields.u()
            unseen = [*(each for each in unseen if each < start), *range(start, start + fields.u())]
        elif kind >= 128:
            fields.s()
            read_change(fields, kind, {}, defaultdict(list))
    return [each for each in unseen if each < tick]


def decode(data, blame=False):
    """Ticks by line, as wtread --no-demangle gives them; and the health, by --stats key."""
    strings, frames, stacks = [""], [None], [[]]
    threads, number, ticks, health, outside = {}, 0, Counter(), {}, False
    for kind, fields in records(b"".join(blocks(data)[1:]), data[8]):
        if kind == STRING:
            strings.append(fields.text())
        elif kind == FRAME:
            name, *_, flags = (fields.u() for _ in range(7))
            frames.append(strings[name] + ("_[k]" if flags & 1 else ""))
        elif kind == STACK:
            shared = stacks[fields.u()][:fields.u()]
            stacks.append(shared + [frames[fields.u()] for _ in range(fields.u())])
        elif kind == FORGET:
            strings, frames, stacks = [""], [None], [[]]
        elif kind == TICK:
            passed, number = fields.u(), 0
            for thread in threads.values():
                if not thread["outside"]:
                    ticks[folded_line(thread, blame and threads)] += passed
        elif kind == THREAD:
            number += fields.s()
            *_, name = fields.u(), fields.s(), fields.text()
            threads.setdefault(number, {"frames": [], "mark": 3, "state": 6})["name"] = name
            threads[number]["outside"], outside = outside, False
        elif kind == OUTSIDE:
            outside = True
        elif kind == LINK:
            threads[fields.u()].update(link=fields.u(), other=fields.text())
        elif kind == EXIT:
            number += fields.s()
            del threads[number]
        elif kind == HEALTH:
            known = fields.u()
            health = {name: health.get(name, 0) + fields.u()
                      for bit, name in enumerate(COUNTERS) if known >> bit & 1}
        elif kind >= 128:
            number += fields.s()
            read_change(fields, kind, threads[number], stacks)
    return ticks, health


if __name__ == "__main__":
    sys.stdout.buffer.write(b"".join(blocks(Path(sys.argv[1]).read_bytes())[1:-1]))
