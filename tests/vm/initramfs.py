"""What a test guest has in memory when it starts."""

import functools
import lzma
import os
import re
import stat
import subprocess
from pathlib import Path

from arch import ARCH, HERE, HOST

DRIVERS = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p"]
DISK_DRIVERS = ["virtio_blk", "crc32c_generic", "ext4"]
COMMON_PROGRAMS = ["sh", "cat", "sleep", "env", "timeout", "taskset"]
DEBUG_FILES = "/usr/lib/debug"


class Archive:
    """A cpio archive in the "newc" format, owned by root."""

    def __init__(self, file):
        self.file = file
        self.names = {"/"}

    def _entry(self, name, mode, data=b""):
        encoded = name.lstrip("/").encode() + b"\0"
        fields = [len(self.names), mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(encoded), 0]
        for part in (b"070701" + b"".join(b"%08x" % f for f in fields) + encoded, data):
            self.file.write(part + b"\0" * (-len(part) % 4))

    def add(self, name, data, mode=stat.S_IFREG | 0o644):
        if name not in self.names:
            self.add(os.path.dirname(name), b"", stat.S_IFDIR | 0o755)
            self.names.add(name)
            self._entry(name, mode, data)

    def copy(self, name, source):
        mode = 0o755 if os.access(source, os.X_OK) else 0o644
        self.add(name, Path(source).read_bytes(), stat.S_IFREG | mode)

    def finish(self):
        self._entry("TRAILER!!!", 0)


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@functools.cache
def control_program(arch=ARCH):
    arch.make("build/vm/control")
    return arch.tree / "build/vm/control"


def driver_files(kernel, names):
    """The files of these drivers in load order. Built-in ones have none."""
    needs = {}
    for listing in kernel.glob("root/lib/modules/*/modules.dep"):
        for line in listing.read_text().splitlines():
            files = [listing.parent / word for word in line.replace(":", "").split()]
            needs[files[0].name.split(".")[0].replace("-", "_")] = files[::-1]
    return list(dict.fromkeys(file for name in names for file in needs.get(name, [])))


def libraries(programs, arch):
    """The files of this machine that the programs need, by the name that the loader seeks."""
    found, left = {}, list(programs)
    while left:
        names = re.findall(r"Shared library: \[(.*)\]", output_of("readelf", "-d", *left))
        new = {name: arch.path(f"/usr/lib/{arch.triplet}/{name}")
               for name in names if name not in found}
        found |= new
        left = list(new.values())
    return found


def in_guest(path, arch):
    return f"/{path.resolve().relative_to(arch.root)}"


def debug_files(paths, arch):
    identities = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", *map(arch.path, paths)))
    names = (f"{DEBUG_FILES}/.build-id/{i[:2]}/{i[2:]}.debug" for i in identities)
    return [name for name in names if arch.path(name).exists()]


def add_programs(archive, counted, arch):
    common = [arch.path(f"/usr/bin/{name}") for name in COMMON_PROGRAMS]
    programs = list(common)
    if (arch.tree / "wtread").exists():
        archive.copy("/opt/bin/wtread", arch.tree / "wtread")
        programs.append(arch.tree / "wtread")
    workloads = arch.tree / "build/workloads"
    for path in sorted(workloads.rglob("*")):
        if path.is_file() and path.suffix not in (".o", ".d"):
            archive.copy(f"/opt/bin/{path.relative_to(workloads)}", path)
    needed = libraries(programs, arch)
    for name, path in needed.items():
        archive.add(f"/libraries/{name}", in_guest(path, arch).encode(), stat.S_IFLNK | 0o777)
    copies = sorted({in_guest(path, arch) for path in [*common, *needed.values()]})
    found = debug_files(copies, arch) if counted else []
    for path in copies + found:
        archive.copy(f"/copies{path}", arch.path(path))
    # The whole directory is covered, since looking for a file that is not there waits too.
    copies += [DEBUG_FILES] * bool(found)
    archive.add("/etc/copies", "".join(f"{path}\n" for path in copies).encode())


def add_boot(archive, init, kernel, disk, arch=ARCH):
    """An init script, BusyBox, and the drivers for it to load from /drivers."""
    archive.copy("/init", init)
    archive.copy("/busybox/busybox", arch.path("/bin/busybox"))
    archive.add("/busybox/sh", b"busybox", stat.S_IFLNK | 0o777)
    for number, driver in enumerate(driver_files(kernel, DRIVERS + DISK_DRIVERS * disk)):
        data = driver.read_bytes()
        archive.add(f"/drivers/{number:02}.ko",
                    lzma.decompress(data) if driver.suffix == ".xz" else data)


def write(path, kernel, module, shares, shape):
    """shares: (9p tag, mount options, guest path) for each host directory."""
    with open(path, "wb") as file:
        archive = Archive(file)
        add_boot(archive, HERE / "init", kernel, bool(shape.disk), shape.arch)
        archive.copy("/control", control_program(shape.arch))
        archive.add("/opt/bin/modprobe", b'#!/bin/sh\nexec /usr/sbin/modprobe -d /kernel "$@"\n',
                    stat.S_IFREG | 0o755)
        if module:
            archive.copy("/wtsample.ko", module)
        for name in ["passwd", "group", "os-release"] + ["ld.so.cache"] * (shape.arch.name == HOST):
            archive.copy(f"/etc/{name}", f"/etc/{name}")
        archive.add("/etc/hosts", b"127.0.0.1 localhost guest\n")
        archive.add("/etc/shares", "".join(" ".join(share) + "\n" for share in shares).encode())
        add_programs(archive, shape.icount is not None, shape.arch)
        archive.finish()
