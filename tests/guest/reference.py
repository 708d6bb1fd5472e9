# SPDX-License-Identifier: GPL-2.0
"""Compares wtread's user frames with eu-stack's."""

import functools
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from arch import ARCH

EU_STACK = "eu-stack --raw --module --build-id -n 0 --pid"
WTREAD_OPTIONS = "--per-thread --no-inline --no-demangle --frames native"

FRAME = re.compile(r"#\d+ +0x([0-9a-f]+) (?:(\S+) )?- (.*)\n"
                   r"(?: +\[([0-9a-f]+)\]@0x([0-9a-f]+)\+0x([0-9a-f]+)\n)?")


def on_host(module):
    return ARCH.path(module) if module.startswith("/usr/") else module


@functools.cache
def addresses_by_name(module, build_id):
    """One function often has several names, and each tool has its favourite."""
    debug = ARCH.path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    module = on_host(module)
    addresses = defaultdict(set)
    for arguments in (["-D", module], [module], [debug]):
        listing = subprocess.run(["nm", "--defined-only", *arguments], capture_output=True,
                                 text=True, check=False).stdout
        for address, name in re.findall(r"^([0-9a-f]+) \w ([^@\n]+)", listing, re.MULTILINE):
            addresses[name].add(address)
    return addresses


def disassembly(module, offset):
    """eu-stack has no names for PLT stubs, but objdump labels them."""
    return subprocess.run([*ARCH.tool("objdump"), "-d", f"--start-address={offset}",
                           f"--stop-address={offset + 1}", on_host(module)],
                          capture_output=True, text=True, check=True).stdout


class Frame:
    def __init__(self, address, name, module, build_id, base, offset):
        self.name = name.split("@")[0]
        self.module = module
        self.build_id = build_id
        self.offset = int(offset or "0", 16)
        # Relative to the load address, or absolute in a program that has a fixed one.
        self.places = {int(offset or "0", 16), int(address, 16), int(address, 16) - 1}

    def __repr__(self):
        return self.name or f"{Path(self.module).name}+{min(self.places):#x}"

    def agrees_with(self, ours):
        if not self.name and ours.endswith("@plt"):
            return f"<{ours}" in disassembly(self.module, self.offset)
        if not self.name:
            found = re.fullmatch(r"(.*)\+0x([0-9a-f]+)", ours)
            return bool(found) and found[1] == Path(self.module).name and \
                int(found[2], 16) in self.places
        if ours == self.name:
            return True
        # A folded function has several names, and each must be that address's.
        addresses = addresses_by_name(self.module, self.build_id)
        return all(addresses[name] & addresses[self.name]
                   for name in ours.removesuffix(" or others").split(" or "))


def parse_eu_stack(text):
    """{tid: frames, outermost first}"""
    _, *parts = re.split(r"^TID (\d+):\n", text, flags=re.MULTILINE)
    return {int(tid): [Frame(*fields) for fields in FRAME.findall(frames)][::-1]
            for tid, frames in zip(parts[::2], parts[1::2])}


def agree(stack, frames):
    native = [frame for frame in stack.user if frame != "[GIL]"]
    return (stack.mark == "complete" and len(native) == len(frames)
            and all(frame.agrees_with(ours) for frame, ours in zip(frames, native)))


def by_tid(profile):
    return {int(name.rpartition("/")[2]): thread for name, thread in profile.by_thread().items()}
