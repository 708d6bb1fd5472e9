"""One Debian machine's life with wtsample. The tests are its steps, and run in order."""

import gzip
import os
import shutil
import subprocess

import pytest
from debian_guest import DebianGuest, precompile
from initramfs import TOP

TRACES = "find / -xdev -name '*wtsample*' -o -name '*wtread*'; ls -d /sys/module/wtsample; true"


@pytest.fixture(scope="module")
def debian(dist, unpack, make, version, tmp_path_factory):
    """/results has the archive and packages in old/, and the next version's in new/."""
    results = tmp_path_factory.mktemp("results")
    shutil.copytree(dist, results / "old")
    newer = unpack()
    (newer / "VERSION").write_text(f"{version}.1\n")
    make(newer, "deb")
    shutil.copytree(newer / "build/dist", results / "new")
    (old,), (new,) = (results.glob(f"{age}/wtsample-dkms_*.deb") for age in ("old", "new"))
    with DebianGuest(results) as guest:
        if os.environ.get("WTSAMPLE_PRECOMPILE") != "no":
            guest.use_precompiled(precompile([(old, "6.1."), (new, "6.1."), (new, "6.12.")]))
        yield guest


@pytest.fixture(autouse=True)
def no_kernel_warning(debian):
    yield
    debian.check_kernel()


def assert_profiles(debian):
    folded = debian.run("sleep 600 & sleep 1; wtread --pid $! -d 2 && kill $!").stdout
    stack = max(folded.splitlines(), key=lambda line: int(line.split()[-1]))
    assert stack.startswith("sleep;") and ";[sleeping] " in stack
    assert "__libc_start_main" in stack and "clock_nanosleep;" in stack
    assert ";do_nanosleep_[k];" in stack


def assert_refused(debian, cause, prefix=""):
    job = debian.run(f"{prefix} wtread --pid 1 -d 1", check=False)
    assert job.returncode == 1 and cause in job.stderr, job


def loaded_version(debian):
    return debian.run("cat /sys/module/wtsample/version").stdout.strip()


def test_make_install_goes_through_dkms(debian, dist, version):
    # The guest lacks the libraries' headers, so it is given wtread ready built.
    shutil.copy(dist.parent / f"deb/wtsample-{version}/wtread", debian.results)
    debian.run("""tar -xf /results/old/*.tar.gz && cd wtsample-* && cp /results/wtread . &&
        make -o wtread install && modprobe wtsample""")
    assert_profiles(debian)
    debian.run("rmmod wtsample && make -C wtsample-* uninstall && rm -r wtsample-*")
    assert debian.run(TRACES).stdout == ""


def test_rpm_packages_install_and_go(debian):
    debian.run("rpm -i --nodeps /results/old/*.rpm && modprobe wtsample")
    assert_profiles(debian)
    debian.run("rpm -e wtread wtsample-dkms")
    assert debian.run(TRACES).stdout == ""


def test_install_load_and_profile(debian, version):
    debian.run("dpkg -i /results/old/*.deb")
    assert_refused(debian, "not loaded")
    debian.run("modprobe wtsample")
    assert loaded_version(debian) == version
    assert_profiles(debian)
    assert_refused(debian, "no permission", "setpriv --reuid nobody")


def install_with_a_debug_link(debian):
    """Only a look-up in the target's root can name outer() of /usr/local/bin/parked."""
    subprocess.run(f"""gcc -O2 -D_GNU_SOURCE -o parked {TOP}/tests/workloads/parked.c &&
        objcopy --only-keep-debug parked parked.debug &&
        objcopy --strip-all --add-gnu-debuglink=parked.debug parked""",
                   shell=True, check=True, cwd=debian.results)
    debian.run("cp /results/parked /results/parked.debug /usr/local/bin")


def test_unit_follows_a_service_through_a_restart(debian):
    install_with_a_debug_link(debian)
    debian.write("/etc/systemd/system/shop.service",
                 "[Service]\nDynamicUser=yes\nExecStart=/usr/local/bin/shop\n")
    debian.write("/etc/systemd/system/wtread@shop.service.d/test.conf",
                 "[Service]\nEnvironment=EVERY=2s KEEP=3\n")

    def wait_for_profile(function):
        debian.run(f"""cd /var/lib/wtread/shop
            until zcat *.pb.gz 2>/dev/null | grep -qa {function}; do sleep 1; done""", 600)

    def start_time():
        return debian.run("systemctl show -P ExecMainStartTimestampMonotonic wtread@shop").stdout

    debian.write("/usr/local/bin/shop", "#!/bin/sh\nexec sleep 9999\n", 0o755)
    debian.run("""rmmod wtsample && systemctl daemon-reload && systemctl start shop &&
        systemctl enable --now wtread@shop""")
    wait_for_profile("clock_nanosleep")
    started = start_time()

    debian.write("/usr/local/bin/shop", "#!/bin/sh\nparked | cat\n", 0o755)
    debian.run("systemctl stop shop && sleep 3 && systemctl start shop")
    wait_for_profile("pipe_read")
    assert start_time() == started

    debian.run("sleep 8; systemctl stop wtread@shop")
    assert debian.run("systemctl show -P Result wtread@shop").stdout == "success\n"
    names = debian.run("ls /var/lib/wtread/shop/*").stdout.split()
    assert [name.split(".", 1)[1] for name in names] == ["pb.gz", "wt"] * 3
    report = debian.run("wtread -i /var/lib/wtread/shop --from -3s --format report").stdout
    assert "cat  (/system.slice/shop.service)" in report
    profile = gzip.decompress(debian.read(names[2]))
    assert b"service" in profile and b"__libc_start_main" in profile
    assert b"[incomplete]" not in profile and b"\x05outer" in profile
    debian.run("rm -r /etc/systemd/system/wtread@shop.service.d && systemctl daemon-reload")


def test_upgrade_with_the_old_module_in_use(debian, version):
    debian.run("systemctl start wtread@shop && dpkg -i /results/new/*.deb")
    assert loaded_version(debian) == version
    assert f"{version}.1" in debian.run("wtread --version").stdout
    assert_profiles(debian)
    debian.run("systemctl is-active wtread@shop && systemctl stop wtread@shop")
    debian.run("modprobe -r wtsample && modprobe wtsample")
    assert loaded_version(debian) == f"{version}.1"


def test_an_unsupported_kernel_or_architecture_is_skipped(debian):
    job = debian.run("""set -e
        release=4.19.0-1-amd64
        mkdir /lib/modules/$release
        ln -s /lib/modules/$(uname -r)/build /lib/modules/$release
        /etc/kernel/postinst.d/dkms $release
        dkms autoinstall -k "$(uname -r)" -a aarch64
        test -z "$(find /lib/modules/$release -name 'wtsample*'; dkms status | grep aarch64)"
        rm -r /lib/modules/$release""")
    assert "running auto installation service" in job.stdout


def test_signature_and_lockdown_are_told_apart(debian):
    """Both settings last until the next test's reboot."""
    debian.run("rmmod wtsample && echo 1 >/sys/module/module/parameters/sig_enforce")
    assert debian.run("modprobe wtsample", check=False).returncode != 0
    assert_refused(debian, "signature rejected")
    debian.run("echo confidentiality >/sys/kernel/security/lockdown")
    assert_refused(debian, "locked down")


def test_a_second_kernel_gets_the_module(debian):
    debian.run("dpkg -i /srv/second-kernel/*.deb")
    release = debian.run("cd /lib/modules; ls -d 6.12*").stdout.strip()
    debian.reboot_into(release)
    assert debian.run("uname -r").stdout.strip() == release
    # The unit is enabled, and loads the module.
    debian.run("test -e /dev/wtsample")
    assert_profiles(debian)


def test_not_built_is_told_apart(debian, version):
    debian.run(f"""systemctl stop wtread@shop && rmmod wtsample &&
        dkms uninstall wtsample/{version}.1""")
    assert_refused(debian, "not built for this kernel")
    debian.run("dkms autoinstall && modprobe wtsample")


def test_removal_leaves_nothing(debian):
    debian.run("systemctl start shop wtread@shop && dpkg --purge wtread wtsample-dkms")
    assert debian.run(TRACES).stdout == ""
    assert debian.run("pgrep wtread", check=False).returncode == 1
