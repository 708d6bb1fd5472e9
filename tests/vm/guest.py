"""QEMU guests for tests: boot one, run scripts in it, watch its kernel.

docs/testing.md describes the interface. control.c is the other end.
"""

import dataclasses
import itertools
import json
import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import initramfs
from arch import ARCH, ARM64, HERE, HOST, TOP, X86_64, Arch
from initramfs import output_of

CPUS = {X86_64: "qemu64,+smep,+smap,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand,+rdtscp",
        ARM64: "neoverse-n1"}
# This kernel's CPU also has SVE and signs return addresses, which makes emulation far slower.
NEWEST_ARM64, NEWEST_CPU = "6.12-16k", "max,pauth-impdef=on,sve256=on,sme=off"
BOOT_TIMEOUT = 600
KERNEL_TROUBLE = re.compile(
    r"WARNING:|BUG:|kernel BUG|Oops|Kernel panic|general protection fault(?! ip:)|UBSAN:"
    r"|Internal error|Unable to handle"
    r"|detected (expedited )?stall|blocked for more than|hard LOCKUP|ODEBUG:"
    r"|new suspected memory leak|cut here|INFO: trying to register non-static key"
)

FRAME = struct.Struct("<III")
RUN, SWEEP, STDOUT, STDERR, EXIT = range(5)


class GuestError(AssertionError):
    """A time-out, a dead guest, a kernel warning or a failed script."""


@dataclasses.dataclass(frozen=True)
class Shape:
    """A guest's hardware and boot options."""

    cpus: int = 2
    icount: int | None = None  # one instruction takes 2**icount ns, and the CPUs take turns
    memory: int = 2048  # MiB
    numa: bool = False  # a second node, with half of the memory and no CPU
    disk: int = 0  # bytes a second written to ext4 on /mnt/disk; brings swap too
    append: str = ""  # more of the kernel's command line
    load: bool = True  # load /wtsample.ko at boot and before each test
    shares: tuple[str, ...] = ()  # more host directories, read-only at the same path
    arch: Arch = ARCH


# Each costs a boot for each kernel, so there are few. Those with the most tests come first.
SHAPES = {
    "icount": Shape(cpus=1, icount=0, disk=4 << 20),
    "smp2": Shape(numa=True, disk=4 << 20, append="numa_balancing=disable"),
    "icount3": Shape(cpus=1, icount=3),
    "icount3-smp2": Shape(icount=3),
    "smp4": Shape(cpus=4),
}


def qemu_program(arch=ARCH):
    return arch.script("qemu")


def kernel_directory(kernel, arch=ARCH):
    return Path(arch.script("kernel", kernel))


def build_module(kernel, arch=ARCH):
    return Path(arch.script("module", kernel))


class Job:
    """A script in a guest. Its output is complete once wait() has returned."""

    def __init__(self, guest, script):
        self.guest = guest
        self.script = script
        self.returncode = None
        self.raw_stdout = bytearray()
        self.raw_stderr = bytearray()
        self.echo = False

    @property
    def stdout(self):
        return self.raw_stdout.decode(errors="replace")

    @property
    def stderr(self):
        return self.raw_stderr.decode(errors="replace")

    def __str__(self):
        return (f"{self.script}\n--- stdout\n{self.stdout[-4000:]}"
                f"\n--- stderr\n{self.stderr[-4000:]}")

    def wait(self, timeout=120, check=True):
        self.guest.serve_until(lambda: self.returncode is not None, timeout, self)
        if check and self.returncode:
            raise GuestError(f"exit status {self.returncode}: {self}")
        return self

    def wait_for(self, text, timeout=120):
        """Waits until the script, or a process that it left, has printed text."""
        self.guest.serve_until(lambda: text in self.stdout or text in self.stderr, timeout, self)
        return self


class Guest:
    """A running virtual machine, which is killed after lifetime seconds at the latest."""

    def __init__(self, kernel="6.12", shape=Shape(), *, module=None, results=None, lifetime=3600):
        """module: another wtsample.ko than the checkout's, or False for none."""
        if kernel == "debug":  # built with neither
            shape = dataclasses.replace(shape, disk=0, numa=False)
        self.kernel = kernel
        self.shape = shape
        self.module = build_module(kernel, shape.arch) if module is None else module
        self.lifetime = lifetime
        self.directory = Path(tempfile.mkdtemp(prefix="wtsample-guest-"))
        self.results = Path(results or self.directory / "results").resolve()
        self.results.mkdir(parents=True, exist_ok=True)
        self._qemu = None
        self._console_checked = 0
        try:
            self.boot()
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        try:
            if kind is None:
                self.check_kernel()
        finally:
            self.close()

    # Scripts and files

    def start(self, script):
        """Starts script under /bin/sh, as root, in /tmp."""
        return self._request(RUN, script)

    def run(self, script, timeout=120, check=True):
        return self.start(script).wait(timeout, check)

    def read(self, path):
        return bytes(self.run(f"cat {shlex.quote(str(path))}").raw_stdout)

    def fetch(self, path, destination):
        Path(destination).write_bytes(self.read(path))
        return Path(destination)

    def write(self, path, data, mode=0o644):
        with tempfile.NamedTemporaryFile(dir=self.results) as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            source = f"/results/{Path(file.name).name}"
            self.run(f"install -D -m {mode:o} {source} {shlex.quote(str(path))}")

    def reset(self):
        """Kills every process, and undoes what tests commonly change."""
        self._request(SWEEP, "").wait()
        self._jobs.clear()
        self.run(f"PATH=/busybox; load={int(self.shape.load)}\n{(HERE / 'reset').read_text()}")

    # The kernel's health

    def console(self):
        path = self.directory / "console"
        return path.read_text(errors="replace") if path.exists() else ""

    def check_kernel(self):
        """Raises GuestError if the kernel has complained since the last call."""
        text = self.console()
        news, self._console_checked = text[self._console_checked:], len(text)
        found = KERNEL_TROUBLE.search(news)
        if found:
            # Many warnings fire once a boot: this guest could hide the next.
            self.stop()
            start = news.rfind("\n", 0, found.start()) + 1
            raise GuestError(f"kernel {self.kernel} complained:\n{news[start:start + 12000]}")

    # The machine

    @property
    def alive(self):
        return self._qemu is not None and self._qemu.poll() is None

    def boot(self):
        self._console_checked = 0
        self._ids = itertools.count(1)
        self._jobs = {0: Job(self, "boot")}
        self._received = bytearray()
        self._port, port = socket.socketpair()
        monitor, their_monitor = socket.socketpair()
        with port, monitor, their_monitor, open(self.directory / "errors", "w") as errors:
            # setpriv: a guest must not outlive a test run that is killed.
            command = ["setpriv", "--pdeathsig", "TERM", "timeout", "--foreground", "-k", "5",
                       str(self.lifetime), *self._machine(port, their_monitor), *self._system()]
            self._qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=errors,
                                          pass_fds=[port.fileno(), their_monitor.fileno()])
            monitor.settimeout(BOOT_TIMEOUT)
            self._monitor = monitor.makefile("rw")
        self._command("qmp_capabilities")
        self._jobs[0].wait(BOOT_TIMEOUT)
        self._prepare()
        self.check_kernel()

    def stop(self):
        if self._qemu is not None:
            self._qemu.terminate()
            self._qemu.wait()
            self._qemu = None
            self._port.close()

    def close(self):
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def _prepare(self):
        if self.shape.disk:
            self.run("mkswap /dev/vdb")
        if self.shape.load:
            self.run("/busybox/insmod /wtsample.ko")

    def _machine(self, port, monitor):
        shape = self.shape
        kvm = os.environ.get("WTSAMPLE_ACCEL") == "kvm" and shape.icount is None \
            and shape.arch == X86_64 == Arch(HOST)
        command = [
            qemu_program(shape.arch), "-nodefaults", "-no-user-config", "-no-reboot",
            "-display", "none", "-nic", "none", "-accel", "kvm" if kvm else "tcg",
            "-cpu", NEWEST_CPU if self.kernel == NEWEST_ARM64 else CPUS[shape.arch],
            "-smp", f"{shape.cpus},sockets={shape.cpus}", "-m", str(shape.memory),
            "-serial", f"file:{self.directory}/console",
            "-chardev", f"socket,id=monitor,fd={monitor.fileno()}",
            "-mon", "monitor,mode=control",
            "-chardev", f"socket,id=port,fd={port.fileno()}",
            "-device", "virtio-serial-pci,max_ports=2",
            "-device", "virtserialport,chardev=port,name=control",
        ]
        if shape.arch == ARM64:
            command += ["-machine", "virt,gic-version=3"]
        if shape.icount is not None:
            command += ["-icount", f"shift={shape.icount},sleep=off", "-rtc", "clock=vm"]
        for node, cpus in enumerate([f",cpus=0-{shape.cpus - 1}", ""] * shape.numa):
            command += ["-object", f"memory-backend-ram,id=node{node},size={shape.memory // 2}M",
                        "-numa", f"node,memdev=node{node}{cpus}"]
        return command

    def _kernel_options(self):
        options = "loglevel=5 oops=panic panic=-1"
        if self.shape.arch == ARM64:
            options += " console=ttyAMA0"
        else:
            # An emulated CPU can be descheduled at any time, which fails the
            # kernel's checks of its timer and clock.
            options += " console=ttyS0 no_timer_check tsc=reliable"
            options += " tsc_early_khz=1000000" * (self.shape.icount is not None)
        if self.kernel == "debug":
            # Under these checkers, ACPI and registering 512 old ptys take minutes.
            options += " acpi=noirq pci=noacpi pty.legacy_count=0"
        return f"{options} cryptomgr.notests {self.shape.append}"

    def _system(self):
        """QEMU's arguments for the software: kernel, shared directories and disks."""
        arch = self.shape.arch
        kernel = kernel_directory(self.kernel, arch)
        system = ["/usr", "/etc/alternatives", *self.shape.shares]
        shares = [(arch.path(path) if path.startswith(("/usr", "/etc")) else path,
                   "ro,cache=loose", path) for path in system]
        shares += [(TOP, "ro,cache=mmap", "/src"), (self.results, "rw,cache=mmap", "/results")]
        if (kernel / "root").exists():
            shares.append((kernel / "root", "ro,cache=loose", "/kernel"))

        # QEMU can crash, or run stale code, if one CPU sets up devices or patches the kernel while
        # another runs. So init starts the others, when that is done.
        command = ["-kernel", kernel / "vmlinuz", "-initrd", self.directory / "initramfs",
                   "-append", f"maxcpus=1 {self._kernel_options()}"]
        mounts = []
        for number, (source, options, target) in enumerate(shares):
            mounts.append((f"share{number}", options, target))
            readonly = "on" if options.startswith("ro") else "off"
            command += ["-virtfs", f"local,path={source},mount_tag=share{number},"
                        f"security_model=none,multidevs=remap,readonly={readonly}"]
        initramfs.write(self.directory / "initramfs", kernel, self.module, mounts, self.shape)
        return command + (self._disks() if self.shape.disk else [])

    def _disks(self):
        disk, swap = self.directory / "disk", self.directory / "swap"
        for path in (disk, swap):
            with open(path, "wb") as file:
                file.truncate(512 << 20)
        output_of("/sbin/mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", disk)
        drive = "if=virtio,format=raw,cache=unsafe"
        return ["-drive", f"file={disk},{drive},throttling.bps-write={self.shape.disk}",
                "-drive", f"file={swap},{drive}"]

    # The control port and QEMU's monitor

    def _command(self, name):
        try:
            print(json.dumps({"execute": name}), file=self._monitor, flush=True)
            if any("return" in json.loads(line) for line in self._monitor):
                return
        except OSError:
            pass
        self._fail("the guest died", f"monitor command {name}")

    def _fail(self, what, job):
        self.stop()
        news = self.console()[self._console_checked:]
        self._console_checked += len(news)
        raise GuestError(f"{what} (kernel {self.kernel}): {job}\n--- console\n{news[-12000:]}"
                         f"\n--- QEMU\n{(self.directory / 'errors').read_text()}")

    def _request(self, kind, script):
        job, number, data = Job(self, script), next(self._ids), os.fsencode(script)
        if not self.alive:
            self._fail("the guest is not running", job)
        self._jobs[number] = job
        self._port.sendall(FRAME.pack(kind, number, len(data)) + data)
        return job

    def _deliver_frames(self):
        while len(self._received) >= FRAME.size:
            kind, number, length = FRAME.unpack_from(self._received)
            end = FRAME.size + length
            if len(self._received) < end:
                return
            data, job = self._received[FRAME.size:end], self._jobs.get(number)
            del self._received[:end]
            if job is None:
                continue
            if kind == EXIT:
                job.returncode = int.from_bytes(data, "little")
            elif job.echo:
                with open(1 if kind == STDOUT else 2, "wb", closefd=False) as stream:
                    stream.write(data)
            else:
                (job.raw_stdout if kind == STDOUT else job.raw_stderr).extend(data)

    def serve_until(self, done, timeout, job):
        """Receives output until done(). After timeout host seconds, kills the guest."""
        deadline = time.monotonic() + timeout
        # An idle instruction-counted guest races through time at full speed,
        # so it runs only while someone waits for it.
        counted = self.shape.icount is not None
        if counted:
            self._command("cont")
        while not done():
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                self._fail(f"timed out after {timeout} s", job)
            try:
                self._port.settimeout(remaining)
                data = self._port.recv(1 << 20)
            except TimeoutError:
                continue
            except OSError:
                data = b""
            if not data:
                self._fail("the guest died", job)
            self._received += data
            self._deliver_frames()
        self._port.settimeout(BOOT_TIMEOUT)
        if counted:
            self._command("stop")
