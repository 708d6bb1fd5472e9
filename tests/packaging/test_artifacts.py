"""What can be checked of the source and the packages without a guest."""

import subprocess

import pytest
from guest import kernel_directory
from initramfs import output_of


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("source", ["clone", "archive"])
def test_source_builds_installs_and_cleans(source, clone, unpack, make, version, tmp_path):
    tree = clone if source == "clone" else unpack()
    pristine = files_under(tree)
    make(tree, f"KDIR={kernel_directory('6.12')}/build")
    assert output_of("/sbin/modinfo", "-F", "version", tree / "wtsample.ko") == version

    make(tree, "install", f"DESTDIR={tmp_path}", "PREFIX=/opt/wt")
    assert version in output_of(tmp_path / "opt/wt/bin/wtread", "--version")
    assert files_under(tmp_path / "opt/wt") == {
        "bin/wtread", "share/man/man1/wtread.1", "share/bash-completion/completions/wtread",
        "lib/systemd/system/wtread@.service"}
    assert files_under(tmp_path / f"usr/src/wtsample-{version}") == {
        name for name in pristine
        if name.split("/")[0] in ("Kbuild", "VERSION", "dkms.conf", "kmod", "include")
    } | {"packaging/dkms-install"}

    make(tree, "uninstall", f"DESTDIR={tmp_path}", "PREFIX=/opt/wt")
    assert not files_under(tmp_path)
    if source == "clone":
        assert output_of("git", "-C", tree, "status", "--porcelain") == ""
    else:
        make(tree, "clean")
        assert files_under(tree) == pristine


def test_missing_headers_name_their_package(clone):
    result = subprocess.run(["make", "-C", clone, "module", "KDIR=/nonexistent"],
                            capture_output=True, text=True, check=False)
    assert result.returncode != 0
    assert "install linux-headers-" in result.stderr


def test_the_packages_can_be_built_on_arm64(dist, clone, version, tmp_path):
    names = output_of("env", "-C", dist.parent / f"deb/wtsample-{version}", "dpkg-architecture",
                      "-a", "arm64", "-c", "dh_listpackages")
    assert names.split() == ["wtread", "wtsample-dkms"]
    output_of("rpmbuild", "-bp", "--nodeps", "--target", "aarch64", "-D", f"_topdir {tmp_path}",
              "-D", f"_sourcedir {dist}", "-D", f"wtsample_version {version}",
              clone / "packaging/wtsample.spec")


def test_lintian_has_no_error_or_warning(dist):
    (changes,) = dist.parent.glob("deb/*.changes")
    subprocess.run(["lintian", "--allow-root", "--fail-on", "error,warning", changes], check=True)
