"""dkms.conf, tried by the real DKMS in a private tree. Nothing is installed or loaded."""

import os
import subprocess

import pytest
from guest import TOP, kernel_directory

VERSION = (TOP / "VERSION").read_text().strip()
SKIPPED = 77


@pytest.fixture
def dkms_build(tmp_path):
    subprocess.run(["make", "-s", "-C", TOP, "install-module", f"DESTDIR={tmp_path}"], check=True)
    (tmp_path / "tree").mkdir()

    def build(release, arch, headers=None):
        headers = headers or kernel_directory("6.1") / "build"
        return subprocess.run(
            ["dkms", "build", f"wtsample/{VERSION}", "-k", release, "-a", arch,
             "--dkmstree", tmp_path / "tree", "--sourcetree", tmp_path / "usr/src",
             "--installtree", tmp_path, "--kernelsourcedir", headers],
            env={**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin"},
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600, check=False)

    return build


@pytest.mark.slow
def test_builds_for_a_kernel_that_is_not_running(dkms_build, tmp_path):
    release = (kernel_directory("6.1") / "release").read_text().strip()
    result = dkms_build(release, "x86_64")
    assert result.returncode == 0, result.stdout
    (module,) = tmp_path.glob(f"tree/wtsample/{VERSION}/{release}/x86_64/module/wtsample.ko*")
    info = subprocess.check_output(["/sbin/modinfo", module], text=True)
    fields = dict(line.split(None, 1) for line in info.splitlines() if " " in line.strip())
    assert fields["version:"] == VERSION
    assert fields["vermagic:"].split()[0] == release


@pytest.mark.parametrize("release, arch", [
    ("4.19.0-27-amd64", "x86_64"), ("5.4.0-200-generic", "x86_64"), ("5.1.0", "x86_64"),
    ("7.30.0", "x86_64"), ("8.0.0", "x86_64"), ("5.10.0-30-arm64", "aarch64"),
    ("6.0.0", "arm64"), ("6.1.0-30-riscv64", "riscv64"), ("6.1.0", "aarch64_be"),
])
def test_skips_what_is_not_supported(dkms_build, release, arch):
    result = dkms_build(release, arch)
    assert result.returncode == SKIPPED, result.stdout


def test_skips_a_kernel_that_lacks_an_export(dkms_build, tmp_path):
    symbols = (kernel_directory("6.1") / "build/Module.symvers").read_text()
    (tmp_path / "headers/include").mkdir(parents=True)
    (tmp_path / "headers/Module.symvers").write_text(symbols.replace("mmput_async", "absent"))
    result = dkms_build("5.15.0-25-generic", "x86_64", tmp_path / "headers")
    assert result.returncode == SKIPPED, result.stdout


def obstacle(release, arch, headers="/nonexistent"):
    return subprocess.check_output(["bash", "-c", '. "$0"; wtsample_obstacle "$@"',
                                    TOP / "dkms.conf", release, arch, headers], text=True)


@pytest.mark.parametrize("release, arch", [
    ("5.10.0-30-amd64", "x86_64"), ("6.0.0", "amd64"), ("7.3.8+deb13-amd64", "x86_64"),
    ("6.1.0-30-arm64", "aarch64"), ("6.10.0", "arm64"), ("7.3", "aarch64"),
])
def test_attempts_what_is_supported(release, arch):
    assert obstacle(release, arch) == ""


def test_says_why_it_skips(tmp_path):
    assert "only Linux 5.10 to 7.3 is supported on x86_64" in obstacle("7.4.0", "x86_64")
    assert "only Linux 6.1 to 7.3 is supported on aarch64" in obstacle("5.15.0", "aarch64")
    assert "architecture, s390x," in obstacle("6.1.0", "s390x")
    (tmp_path / ".config").write_text("CONFIG_CPU_BIG_ENDIAN=y\n")
    assert "big-endian" in obstacle("6.1.0", "aarch64", tmp_path)
