"""A guest that runs a whole Debian system, with systemd, from a writable disk."""

import shutil
from pathlib import Path

import initramfs
from guest import Guest, Shape
from initramfs import output_of

HERE = Path(__file__).resolve().parent


def precompile(builds):
    """Builds each (wtsample-dkms package, kernel) on the host. Returns where the modules are."""
    (directory,) = {output_of(HERE / "precompile", package, kernel) for package, kernel in builds}
    return directory


class DebianGuest(Guest):
    """It shares only /results with the host, and its disk survives a reboot."""

    def __init__(self, results):
        self._image = self._kernel_files = Path(output_of(HERE / "debian-root"))
        # Emulation is slow at retpolines, and at libraries that move in every process.
        shape = Shape(load=False, append="systemd.show_status=0 mitigations=off norandmaps")
        super().__init__("of the Debian system", shape, module=False, results=results,
                         lifetime=4 * 3600)

    def run(self, script, timeout=3600, check=True):
        """The time limit allows for DKMS and dpkg, which are slow under emulation."""
        return super().run(script, timeout, check)

    def use_precompiled(self, directory):
        shutil.copytree(directory, self.results / "modules")
        shutil.copy(HERE / "caching-make", self.results)
        self.run("cp -r /results/modules /var/cache && cp /results/caching-make /usr/sbin/make")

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
        return ["-kernel", self._kernel_files / "vmlinuz", "-initrd", boot,
                "-append", self._kernel_options(),
                "-drive", f"file={disk},if=virtio,format=raw,cache=unsafe",
                "-virtfs", f"local,path={self.results},mount_tag=results,security_model=none"]
