"""A guest that runs a whole Debian system, with systemd, from a writable disk."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

import initramfs
from guest import Guest, Shape
from initramfs import output_of

HERE = Path(__file__).resolve().parent


@functools.cache
def debian_root():
    return Path(output_of(HERE / "debian-root"))


def release_of(version):
    """The guest's own kernel is "6.1", and the one in /srv/second-kernel is "6.12"."""
    (directory,) = debian_root().glob(f"tree/lib/modules/{version}.*")
    return directory.name


def on_build_host(directory, script):
    return output_of(HERE / "on-build-host", directory, script)


class DebianGuest(Guest):
    """It shares only /results with the host, and its disk survives a reboot."""

    def __init__(self, results):
        self._image = self._kernel_files = debian_root()
        # Emulation is slow at retpolines, and at libraries that move in every process.
        shape = Shape(load=False, append="systemd.show_status=0 mitigations=off norandmaps")
        super().__init__("of the Debian system", shape, module=False, results=results,
                         lifetime=4 * 3600)

    def run(self, script, timeout=3600, check=True):
        """The time limit allows for DKMS and dpkg, which are slow under emulation."""
        return super().run(script, timeout, check)

    def precompile(self, dist, *versions):
        """Builds a folder's wtsample-dkms for these kernels on the host, for caching-make."""
        if os.environ.get("WTSAMPLE_PRECOMPILE") == "no":
            return
        (package,) = dist.glob("wtsample-dkms_*.deb")
        module = "wtsample/" + output_of("dpkg-deb", "-f", package, "Version")
        with tempfile.TemporaryDirectory() as files:
            output_of("dpkg-deb", "-x", package, files)
            for release in map(release_of, versions):
                on_build_host(files, f"dkms build {module} -k {release} --sourcetree /tmp/usr/src")
        shutil.copytree(self._image / "tree/var/cache/modules", self.results / "modules",
                        dirs_exist_ok=True)
        shutil.copy(HERE / "caching-make", self.results)
        self.run("cp -r /results/modules /var/cache && cp /results/caching-make /usr/sbin/make")

    def assert_profiles(self):
        folded = self.run("sleep 600 & sleep 1; wtread --pid $! -d 2 && kill $!").stdout
        stack = max(folded.splitlines(), key=lambda line: int(line.split()[-1]))
        assert stack.startswith("sleep;") and ";[sleeping] " in stack, stack
        assert "__libc_start_main" in stack and "clock_nanosleep;" in stack, stack
        assert ";do_nanosleep_[k];" in stack, stack

    def assert_refused(self, cause, prefix=""):
        job = self.run(f"{prefix} wtread --pid 1 -d 1", check=False)
        assert job.returncode == 1 and cause in job.stderr, job

    def reboot_into(self, release):
        """Boots a kernel that has been installed in the guest."""
        self.run(f"""set -e
            mkdir -p /results/{release}/root/lib/modules
            cp /boot/vmlinuz-{release} /results/{release}/vmlinuz
            cp -r /lib/modules/{release} /results/{release}/root/lib/modules
            sync""")
        self.check_kernel()
        self.stop()
        self._kernel_files = self.results / release
        self.boot()

    def _system(self):
        disk, boot = self.directory / "root.ext4", self.directory / "initramfs"
        if not disk.exists():
            output_of("cp", "--sparse=always", self._image / "root.ext4", disk)
        shutil.copy(initramfs.control_program(), self.results)
        with open(boot, "wb") as file:
            archive = initramfs.Archive(file)
            initramfs.add_boot(archive, HERE / "init", self._kernel_files, disk=True)
            archive.finish()
        return ["-drive", f"file={disk},if=virtio,format=raw,cache=unsafe",
                "-virtfs", f"local,path={self.results},mount_tag=results,security_model=none",
                *self._loader(self._kernel_files / "vmlinuz", boot)]

    def _loader(self, kernel, initrd):
        return ["-kernel", kernel, "-initrd", initrd, "-append", self._kernel_options()]
