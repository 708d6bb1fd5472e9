"""One Debian machine's life with wtsample. The tests are its steps, and run in order."""

import gzip
import re
import shutil
import subprocess

import pytest
from arch import TOP
from debian_guest import DebianGuest, debian_root, release_of
from folded import Profile

TRACES = "find / -xdev -name '*wtsample*' -o -name '*wtread*'; ls -d /sys/module/wtsample; true"
# How to install /results/$age, also over another version, and how to remove it. The guest lacks the
# libraries' headers, so each clone comes with its wtread built.
METHODS = {
    "clone": ("make -C /srv/$age -o wtread install && systemctl daemon-reload",
              "rmmod wtsample && make -C /srv/new uninstall"),
    "rpm": ("rpm -U --nodeps /results/$age/*.rpm", "rpm -e wtread wtsample-dkms"),
    "deb": ("dpkg -i /results/$age/*.deb", "dpkg --purge wtread wtsample-dkms"),
}


@pytest.fixture(scope="module")
def debian(dist, released, tmp_path_factory):
    """The last release is "old", and this one "new": packages in /results, and clones in /srv."""
    results = tmp_path_factory.mktemp("results")
    with DebianGuest(results) as guest:
        for age, packages, kernels in ("old", released, ["6.1"]), ("new", dist, ["6.1", "6.12"]):
            guest.precompile(packages, *kernels)
            shutil.copytree(packages, results / age)
            clone = packages.parents[1]
            (reader,) = clone.glob("build/deb/wtsample-*/wtread")
            subprocess.run(["tar", "-cf", results / age / "clone.tar", "--exclude=./build",
                            "--exclude=./tests", "-C", clone, ".", "-C", reader.parent, "wtread"],
                           check=True)
            guest.run(f"mkdir /srv/{age} && tar -xf /results/{age}/clone.tar -C /srv/{age}")
        yield guest


@pytest.fixture(autouse=True)
def no_kernel_warning(debian):
    yield
    debian.check_kernel()


def install(debian, method, age="new"):
    return debian.run(f"age={age}; {METHODS[method][0]}")


def remove(debian, method):
    debian.run(METHODS[method][1])
    left = debian.run(TRACES).stdout.split()
    assert [path for path in left if not path.startswith(("/srv/old/", "/srv/new/"))] == []


def loaded_version(debian):
    return debian.run("cat /sys/module/wtsample/version").stdout.strip()


def installed_versions(debian):
    """By kernel, as modprobe would find them."""
    return dict(line.split() for line in debian.run("""cd /lib/modules; for release in *; do
        version=$(modinfo -k $release -F version wtsample) && echo $release $version
        done; true""").stdout.splitlines())


def skipped(job):
    return dict(re.findall(r"^wtsample: skipped kernel (\S+): (.*)", job.stdout + job.stderr, re.M))


@pytest.fixture
def unfit_kernels(debian):
    """Words from the reason to skip each, by release."""
    debian.run("""set -e
        cd /lib/modules
        mkdir -p 4.19.0-old/build/include 5.15.0-lacking/build/include 6.6.0-broken/build/include \\
            6.7.0-bare/kernel
        touch 5.15.0-lacking/build/Module.symvers
        echo '$(error these headers are broken)' >6.6.0-broken/build/Makefile""")
    reasons = {"4.19.0-old": "only Linux 5.10 to", "5.15.0-lacking": "does not export mmput_async",
               "6.6.0-broken": "these headers are broken", "6.7.0-bare": "it has no headers"}
    yield reasons
    debian.run(f"cd /lib/modules && rm -r {' '.join(reasons)}")


def assert_skipped(job, reasons):
    said = skipped(job)
    assert said.keys() == reasons.keys(), job
    assert all(reason in said[release] for release, reason in reasons.items()), job


@pytest.mark.parametrize("method", METHODS)
def test_upgrade_from_the_release_while_the_unit_records(debian, method, version):
    folder = "/var/lib/wtread/nap"

    def next_file():
        """Returns the time, once a file has been finished after it."""
        return int(debian.run(f"""date +%s; touch now; sleep 1
            until find {folder} -name '*.wt' -newer now | grep -q .; do sleep 1; done
            sleep 1""", 600).stdout)

    def assert_recorded(start, end):
        job = debian.run(f"wtread -i {folder} --from @{start} --to @{end}")
        profile = Profile.parse(job.stdout)
        assert profile.total == profile.count("do_nanosleep_[k]", state="sleeping"), job
        assert profile.total == pytest.approx(19 * (end - start), abs=1), job
        print(f"{profile.total} ticks in {end - start} s")

    def reader():
        return debian.run("systemctl show -P MainPID wtread@nap").stdout

    install(debian, method, "old")
    debian.write("/run/systemd/system/wtread@nap.service.d/test.conf",
                 "[Service]\nEnvironment=EVERY=3s ENDING=wt\n")
    debian.run("""systemd-run --unit nap sleep 9999 && systemctl daemon-reload &&
        systemctl start wtread@nap""")
    next_file()
    old_version, old_reader, before = loaded_version(debian), reader(), next_file()
    assert old_version != version

    install(debian, method)
    after = next_file()
    assert (loaded_version(debian), reader()) == (old_version, old_reader)
    assert debian.run("systemctl show -P NeedDaemonReload wtread@nap").stdout == "no\n"
    assert version in debian.run("wtread --version").stdout
    assert installed_versions(debian) == {release_of("6.1"): version}
    assert re.fullmatch(rf"wtsample/{version}, .*: installed\n", debian.run("dkms status").stdout)
    assert debian.run(f"find /usr/src /var/lib/dkms -name '*{old_version}'").stdout == ""

    # The new reader with the old module, and then with the new one.
    for loaded, switch in (old_version, "true"), (version, "modprobe -r wtsample"):
        debian.run(f"systemctl stop wtread@nap && {switch} && systemctl start wtread@nap")
        next_file()
        start = next_file()
        assert_recorded(start, next_file())
        assert loaded_version(debian) == loaded
    assert_recorded(before, after)

    debian.run("""systemctl stop wtread@nap nap &&
        rm -r /var/lib/wtread /run/systemd/system/wtread@*""")
    remove(debian, method)


def test_install_load_and_profile(debian, version):
    install(debian, "deb")
    debian.assert_refused("not loaded")
    debian.run("modprobe wtsample")
    assert loaded_version(debian) == version
    debian.assert_profiles()
    debian.assert_refused("no permission", "setpriv --reuid nobody")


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


def test_signature_and_lockdown_are_told_apart(debian):
    """Both settings last until the next test's reboot."""
    debian.run("rmmod wtsample && echo 1 >/sys/module/module/parameters/sig_enforce")
    assert debian.run("modprobe wtsample", check=False).returncode != 0
    debian.assert_refused("signature rejected")
    debian.run("echo confidentiality >/sys/kernel/security/lockdown")
    debian.assert_refused("locked down")


def test_a_compile_error_does_not_fail_a_kernels_upgrade(debian, version):
    release, source = release_of("6.12"), f"/usr/src/wtsample-{version}/kmod/probes/probes.c"
    job = debian.run(f"echo '#error planted' >>{source} && dpkg -i /srv/second-kernel/*.deb")
    assert_skipped(job, {release: "error: #error planted"})
    assert debian.run("dpkg --audit").stdout == ""

    debian.reboot_into(release)
    reason = skipped(job)[release]
    debian.assert_refused(f"not built for this kernel, {release}: {reason}",
                          "setpriv --reuid nobody")
    remedy = reason.split("run: sudo ")[1]
    debian.run(f"sed -i '$d' {source} && {remedy} && modprobe wtsample")
    debian.assert_profiles()


def test_a_kernels_package_brings_the_module(debian, version):
    release = release_of("6.1")
    debian.run(f"dkms remove wtsample/{version} -k {release}")
    assert release not in installed_versions(debian)
    debian.run(f"dpkg-reconfigure linux-image-{release}")
    assert installed_versions(debian)[release] == version
    debian.reboot_into(release)
    # The unit is enabled, and loads the module.
    debian.run("test -e /dev/wtsample")


def test_not_built_is_told_apart(debian, version):
    debian.run(f"""systemctl stop wtread@shop && rmmod wtsample &&
        dkms uninstall wtsample/{version}""")
    debian.assert_refused("sudo dkms autoinstall")
    debian.run("dkms autoinstall && modprobe wtsample")


def test_removal_leaves_nothing(debian):
    debian.run("systemctl start shop wtread@shop")
    remove(debian, "deb")
    assert debian.run("pgrep wtread", check=False).returncode == 1


@pytest.mark.parametrize("method", METHODS)
def test_every_kernel_gets_the_module_or_a_reason(debian, method, version, unfit_kernels):
    assert_skipped(install(debian, method), unfit_kernels)
    assert installed_versions(debian) == {release_of("6.1"): version, release_of("6.12"): version}
    debian.run("modprobe wtsample")
    debian.assert_profiles()
    remove(debian, method)


def test_the_administrators_settings_are_heeded(debian, unfit_kernels):
    def hook(release, setting):
        debian.write("/etc/dkms/wtsample.conf", f"{setting}\n")
        return debian.run(f"/usr/lib/kernel/install.d/39-wtsample.install add {release} /boot")

    debian.run("touch /etc/dkms/no-autoinstall")
    install(debian, "deb")
    assert installed_versions(debian) == {}
    assert_skipped(hook("4.19.0-old", ""), {})
    debian.run("rm /etc/dkms/no-autoinstall")
    assert_skipped(hook("4.19.0-old", "AUTOINSTALL="), {})
    for release, reason in ("4.19.0-old", "the build failed"), ("6.6.0-broken", "conf excludes it"):
        assert_skipped(hook(release, "BUILD_EXCLUSIVE_KERNEL=^4"), {release: reason})
    debian.run("rm /etc/dkms/wtsample.conf")


@pytest.mark.parametrize("suite", ["bookworm", "bullseye", "trixie"])
def test_the_hooks_never_fail_with_the_dkms_of(debian, suite, version, unfit_kernels):
    if suite != "bookworm":
        shutil.copy(*debian_root().glob(f"extra/{suite}/*.deb"), debian.results / "dkms.deb")
        debian.run(f"""dkms remove wtsample/{version} --all &&
            dpkg -i --force-depends,confnew /results/dkms.deb""")
        # Debian 11's sets a PATH of its own, which would hide caching-make.
        debian.run("sed -i '/^PATH=/d' /usr/sbin/dkms")
    release = release_of("6.12")
    job = debian.run(f"""for release in {release} {' '.join(unfit_kernels)}; do
        run-parts --exit-on-error --regex 'wtsample|dkms$' --arg $release /etc/kernel/postinst.d ||
        exit; done""")
    assert_skipped(job, unfit_kernels)
    assert installed_versions(debian) == {release: version}
