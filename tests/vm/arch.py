"""The architecture of a guest, and where this machine has its files."""

import dataclasses
import functools
import os
import platform
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]
HOST = platform.machine().replace("aarch64", "arm64")


@dataclasses.dataclass(frozen=True)
class Arch:
    name: str

    @property
    def triplet(self):
        return f"{self.name.replace('arm64', 'aarch64')}-linux-gnu"

    @property
    def tree(self):
        """The folder with its wtread and build/."""
        return TOP if self.name == HOST else TOP / "build" / self.name

    @property
    def root(self):
        return Path(self.script("root"))

    def path(self, in_guest):
        """Where a file of the guest's /usr or /etc is on this machine."""
        return self.root / str(in_guest).lstrip("/")

    def tool(self, name):
        """The start of a command that runs its gcc, g++ or one of binutils."""
        if self.name == HOST:
            return [name]
        sysroot = [f"--sysroot={self.root}"] if name in ("gcc", "g++") else []
        return [self.script("toolchain", self.triplet) + name, *sysroot]

    def make(self, *targets):
        command = ["make", "-C", TOP] if self.name == HOST else [HERE / "cross-make"]
        subprocess.run([*command, "-s", *targets], env=self.environment, check=True, stdout=2)

    @property
    def environment(self):
        return os.environ | {"WTSAMPLE_ARCH": self.name}

    @property
    def go_environment(self):
        return os.environ | {"GOARCH": self.name.replace("x86_64", "amd64"),
                             "CC": " ".join(self.tool("gcc"))}

    @functools.cache
    def script(self, name, *arguments):
        """What one of the scripts of this folder prints."""
        return subprocess.run([HERE / name, *arguments], env=self.environment, check=True,
                              stdout=subprocess.PIPE, text=True).stdout.strip()


X86_64, ARM64 = Arch("x86_64"), Arch("arm64")
# That of every guest whose shape names no other.
ARCH = Arch(os.environ.get("WTSAMPLE_ARCH") or HOST)
