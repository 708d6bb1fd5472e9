"""What a test guest has in memory when it starts."""

import functools
import lzma
import os
import re
import stat
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]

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
def control_program():
    subprocess.run(["make", "-s", "-C", TOP, "build/vm/control"], check=True, stdout=2)
    return TOP / "build/vm/control"


def driver_files(kernel, names):
    """The files of these drivers in load order. Built-in ones have none."""
    needs = {}
    for listing in kernel.glob("root/lib/modules/*/modules.dep"):
        for line in listing.read_text().splitlines():
            files = [listing.parent / word for word in line.replace(":", "").split()]
            needs[files[0].name.split(".")[0].replace("-", "_")] = files[::-1]
    return list(dict.fromkeys(file for name in names for file in needs.get(name, [])))


def with_libraries(programs):
    """The files under /usr that running these programs maps."""
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False)
    paths = {os.path.realpath(p) for p in programs + re.findall(r"(/\S+) \(0x", listing.stdout)}
    return sorted(path for path in paths if path.startswith("/usr/"))


def debug_files(paths):
    identities = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", *paths))
    names = (f"{DEBUG_FILES}/.build-id/{i[:2]}/{i[2:]}.debug" for i in identities)
    return [name for name in names if os.path.exists(name)]


def add_programs(archive, counted):
    programs = [f"/usr/bin/{name}" for name in COMMON_PROGRAMS]
    if (TOP / "wtread").exists():
        archive.copy("/opt/bin/wtread", TOP / "wtread")
        programs.append(str(TOP / "wtread"))
    workloads = TOP / "build/workloads"
    for path in sorted(workloads.rglob("*")):
        if path.is_file() and path.suffix not in (".o", ".d"):
            archive.copy(f"/opt/bin/{path.relative_to(workloads)}", path)
    copies = with_libraries(programs)
    for path in copies:
        archive.copy(f"/copies{path}", path)
    # The whole directory is covered, since looking for a file that is not there waits too.
    if counted and (found := debug_files(copies)):
        for path in found:
            archive.copy(f"/copies{path}", path)
        copies.append(DEBUG_FILES)
    archive.add("/etc/copies", "".join(f"{path}\n" for path in copies).encode())


def add_boot(archive, init, kernel, disk):
    """An init script, BusyBox, and the drivers for it to load from /drivers."""
    archive.copy("/init", init)
    archive.copy("/busybox/busybox", "/bin/busybox")
    archive.add("/busybox/sh", b"busybox", stat.S_IFLNK | 0o777)
    for number, driver in enumerate(driver_files(kernel, DRIVERS + DISK_DRIVERS * disk)):
        data = driver.read_bytes()
        archive.add(f"/drivers/{number:02}.ko",
                    lzma.decompress(data) if driver.suffix == ".xz" else data)


def write(path, kernel, module, shares, shape):
    """shares: (9p tag, mount options, guest path) for each host directory."""
    with open(path, "wb") as file:
        archive = Archive(file)
        add_boot(archive, HERE / "init", kernel, bool(shape.disk))
        archive.copy("/control", control_program())
        archive.add("/opt/bin/modprobe", b'#!/bin/sh\nexec /usr/sbin/modprobe -d /kernel "$@"\n',
                    stat.S_IFREG | 0o755)
        if module:
            archive.copy("/wtsample.ko", module)
        for name in ("passwd", "group", "ld.so.cache", "os-release"):
            archive.copy(f"/etc/{name}", f"/etc/{name}")
        archive.add("/etc/hosts", b"127.0.0.1 localhost guest\n")
        archive.add("/etc/shares", "".join(" ".join(share) + "\n" for share in shares).encode())
        add_programs(archive, shape.icount is not None)
        archive.finish()
