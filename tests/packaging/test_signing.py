"""The fleet-key commands of docs/install.md, run as they stand there. The tests run in order."""

import re
import shutil
import textwrap

import pytest
from arch import TOP
from debian_guest import on_build_host, release_of
from secure_boot import SecureBootGuest

PASSWORD = "once-only"
UNTRUSTED = 1 << 13  # the taint flag E


def documented(words):
    """The one block of commands that has these words."""
    blocks = re.findall(r"(?:^    .*\n)+", (TOP / "docs/install.md").read_text(), re.M)
    (block,) = (block for block in blocks if words in block)
    return textwrap.dedent(block)


def follow(host, words, answers=""):
    host.write("/tmp/commands", 'sudo() { "$@"; }\n' + documented(words))
    host.run(f"cd /results; printf '{answers}' | release=$(uname -r) sh -e /tmp/commands")


@pytest.fixture(scope="module")
def build_host(unpack):
    """A source tree with the fleet's key, and a module signed with it."""
    tree = unpack()
    on_build_host(tree, documented("openssl req"))
    on_build_host(tree, f"release={release_of('6.1')}\n" + documented("sign-file"))
    return tree


@pytest.fixture(scope="module")
def host(dist, build_host, tmp_path_factory):
    results = tmp_path_factory.mktemp("results")
    for file in *dist.glob("*.deb"), build_host / "fleet.der", build_host / "wtsample.ko":
        shutil.copy(file, results)
    with SecureBootGuest(results) as guest:
        guest.run("dpkg -i /results/wtread_*.deb")
        yield guest


@pytest.fixture(autouse=True)
def locked_down_and_sound(host):
    yield
    assert host.run("mokutil --sb-state").stdout == "SecureBoot enabled\n"
    assert b"[integrity]" in host.read("/sys/kernel/security/lockdown")
    host.check_kernel()


def assert_rejected(host):
    job = host.run("modprobe wtsample", check=False)
    assert job.returncode == 1 and "Key was rejected by service" in job.stderr, job
    host.assert_refused("signature rejected")


def assert_trusted(host):
    assert host.run("modinfo -F signer wtsample").stdout == "Fleet modules\n"
    host.run("modprobe wtsample")
    assert not int(host.read("/proc/sys/kernel/tainted")) & UNTRUSTED
    host.assert_profiles()
    host.run("modprobe -r wtsample")


def test_a_key_that_is_not_enrolled_is_refused(host):
    follow(host, "depmod")
    assert_rejected(host)


def test_a_module_from_the_build_host_profiles_once_the_key_is_enrolled(host):
    follow(host, "mokutil --import", f"{PASSWORD}\n" * 2)
    host.reboot_and_enrol(PASSWORD)
    assert_trusted(host)


def test_an_unsigned_module_is_refused(host):
    host.run("strip -g $(modinfo -n wtsample) && dmesg --clear")
    assert host.run("modinfo -F signer wtsample").stdout == ""
    host.assert_refused("signature rejected")
    assert_rejected(host)
    host.run("rm $(modinfo -n wtsample)")


def test_the_key_that_dkms_makes_is_refused(host, dist):
    host.precompile(dist, "6.1", "6.12")
    host.run("dmesg --clear && dpkg -i /results/wtsample-dkms_*.deb")
    assert_rejected(host)


def test_dkms_signs_with_the_fleet_key(host, build_host):
    shutil.copy(build_host / "fleet.key", host.results)
    follow(host, "mok_signing_key")
    assert_trusted(host)


def test_dkms_signs_for_the_next_kernel_too(host):
    host.run("dpkg -i /srv/second-kernel/*.deb")
    host.reboot_into(release_of("6.12"))
    assert_trusted(host)
