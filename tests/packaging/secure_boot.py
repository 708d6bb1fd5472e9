"""The Debian guest under Secure Boot: OVMF with Microsoft's keys, then Debian's shim and GRUB."""

import shutil
from pathlib import Path

import pexpect
from debian_guest import DebianGuest
from guest import BOOT_TIMEOUT, qemu_program

OVMF = Path("/usr/share/OVMF")
LOADERS = {"bootx64.efi": "shim/shimx64.efi.signed", "mmx64.efi": "shim/mmx64.efi.signed",
           "grubx64.efi": "grub/x86_64-efi-signed/grubx64.efi.signed"}
DOWN, ENTER = "\x1b[B", "\r"


class SecureBootGuest(DebianGuest):
    def reboot_and_enrol(self, password):
        """Answers shim's MOK manager, as a person at the console would."""
        self.run("sync")
        self.check_kernel()
        self.stop()
        options = "-nodefaults -no-reboot -display none -nic none -accel tcg -m 512 -serial stdio"
        with pexpect.spawn(qemu_program(), options.split() + self._firmware(),
                           timeout=BOOT_TIMEOUT) as console:
            for prompt, keys in [("Press any key", " "), ("Enroll MOK", DOWN + ENTER),
                                 ("View key 0", DOWN + ENTER), ("Enroll the key(s)?", DOWN + ENTER),
                                 ("Password:", password + ENTER), ("Reboot", ENTER)]:
                console.expect_exact(prompt)
                console.send(keys)
            console.expect(pexpect.EOF)
        self.boot()

    def _firmware(self):
        variables = self.directory / "variables"
        if not variables.exists():
            shutil.copy(OVMF / "OVMF_VARS_4M.ms.fd", variables)
        return ["-machine", "q35,smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on",
                "-drive", f"file={OVMF}/OVMF_CODE_4M.ms.fd,if=pflash,format=raw,readonly=on",
                "-drive", f"file={variables},if=pflash,format=raw",
                "-drive", f"file=fat:{self.directory}/esp,if=virtio,format=raw,readonly=on"]

    def _loader(self, kernel, initrd):
        esp = self.directory / "esp"
        for folder in "boot", "debian":
            (esp / "EFI" / folder).mkdir(parents=True, exist_ok=True)
        for name, source in LOADERS.items():
            shutil.copy(self._image / "extra/boot/usr/lib" / source, esp / "EFI/boot" / name)
        shutil.copy(kernel, esp / "vmlinuz")
        shutil.copy(initrd, esp / "initrd")
        (esp / "EFI/debian/grub.cfg").write_text(
            f"linux /vmlinuz {self._kernel_options()}\ninitrd /initrd\nboot\n")
        return self._firmware()
