# SPDX-License-Identifier: GPL-2.0
"""Code whose file is hard to tell: look-alikes, copies in memory, archives and chroots."""

import shutil
import zipfile

import pytest
from invoke import reader_only
from naming import SOURCES, build_id_path, place, run, split
from scenario import MAIN, QUICK, assert_all, play

pytestmark = pytest.mark.shape("icount")


def send(guest, folder):
    guest.write("files.tar", open(shutil.make_archive(folder, "tar", folder), "rb").read())
    return "tar xf files.tar\n"


@pytest.mark.parametrize("build_id", ["sha1", pytest.param("none", marks=pytest.mark.long)])
@reader_only
@pytest.mark.slow
def test_files_that_agree_in_inode_size_and_time(guest, tmp_path, build_id):
    files = tmp_path / "files"
    files.mkdir()
    for fruit in "apple", "lemon":
        run("gcc", "-O2", f"-DDISK=in_{fruit}", f"-Wl,--build-id={build_id}", "-o", files / fruit,
            SOURCES / "twins.c")
    with open(files / "disk", "wb") as disk:
        disk.truncate(16 << 20)
    run("/usr/sbin/mkfs.btrfs", "-q", "--mixed", files / "disk")
    run("gzip", "-1", files / "disk")
    threads = play(guest, send(guest, files) + f"""
        gunzip disk.gz
        modprobe -a loop crc32c_generic btrfs overlay
        mkdir btrfs both
        mount -t btrfs -o loop disk btrfs
        for fruit in apple lemon; do
            /usr/bin/btrfs -q subvolume create btrfs/$fruit
            cp $fruit btrfs/$fruit/$fruit
            ln btrfs/$fruit/$fruit btrfs/$fruit/over-$fruit
        done
        touch -t 202001010000 btrfs/*/*
        test "$(stat -c '%i %s %Y' btrfs/*/* | uniq | wc -l)" = 1
        mount -t overlay -o lowerdir=btrfs/apple:btrfs/lemon none both
        for program in btrfs/apple/apple btrfs/lemon/lemon both/over-*; do
            $program &
            pid=$!; pids=$pid${{pids:+,$pids}}
            until [ "$(cat /proc/$pid/comm)" = "${{program##*/}}" ]; do sleep 0.02; done
            asleep
        done
        wtread {QUICK} --pid $pids -d 0.2
        kill $(echo $pids | tr , ' '); wait
        umount -l both btrfs
    """).profile.by_thread()
    for fruit in "apple", "lemon":
        for thread in fruit, f"over-{fruit}":
            assert_all(threads[thread], "main", "save", f"in_{fruit}", mark="complete")


def test_code_that_was_moved_to_other_memory(guest):
    mappings = {"middle": "2", "all": "0", "hugetlb": "0", "memfd": "2"}
    if guest.kernel == "5.10":  # its mremap() refuses reserved huge pages
        del mappings["hugetlb"]
    result = play(guest, f"""
        reserved=/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages
        trap 'echo 0 >$reserved' EXIT
        echo 4 >$reserved
        for how in {" ".join(mappings)}; do
            ln -s /opt/bin/moved_code $how
            start ./$how $how; asleep
            fact $how "$(grep -c ' r-x. .*moved_code' /proc/$pid/maps)"
            pids=$pid${{pids:+,$pids}}
        done
        wtread {QUICK} --pid $pids -d 0.2
    """)
    assert result.facts == mappings
    for how in result.facts:
        assert_all(result.profile.by_thread()[how], *MAIN, "hot_outer", "hot_inner", "pause",
                   mark="complete")
    assert "unnamed" not in result.summary


@reader_only
def test_libraries_inside_an_archive_and_inside_a_program(guest, tmp_path):
    files, starts = tmp_path / "files", {}
    files.mkdir()
    with zipfile.ZipFile(files / "app.zip", "w") as archive:
        for linker in "bfd", "lld":
            run("gcc", "-O2", "-shared", "-fPIC", "-nostdlib", f"-DINNER=inner_{linker}",
                f"-fuse-ld={linker}", "-Wl,-e,member_entry", "-o", tmp_path / linker,
                SOURCES / "member.c")
            member = zipfile.ZipInfo(linker)
            member.extra = bytes(-(archive.fp.tell() + 30 + len(linker)) % (64 << 10))
            starts[linker] = archive.fp.tell() + 30 + len(linker) + len(member.extra)
            archive.writestr(member, (tmp_path / linker).read_bytes())
    (files / "bundle").write_bytes((tmp_path / "lld").read_bytes().ljust(1 << 17, b"\0")
                                   + (tmp_path / "bfd").read_bytes())
    threads = play(guest, send(guest, files) + f"""
        load() {{
            ln -s /opt/bin/embedded $1
            start ./$1 $2 $3; asleep
            pids=$pid${{pids:+,$pids}}
        }}
        load first app.zip {starts["bfd"]}
        load second app.zip {starts["lld"]}
        load appended bundle {1 << 17}
        wtread {QUICK} --pid $pids -d 0.2
    """).profile.by_thread()
    for thread, linker in ("first", "bfd"), ("second", "lld"), ("appended", "bfd"):
        assert_all(threads[thread], *MAIN, "member_entry", f"inner_{linker}", "wait_here",
                   mark="complete")


@reader_only
def test_debug_files_outside_a_chroot(guest, tmp_path):
    """Each daemon has a mount namespace of its own, and only that has the /usr/lib/debug."""
    files = tmp_path / "files"
    places = {"beside": "beside.debug", "hidden": ".debug/hidden.debug", "by-id": None,
              "by-path": "usr/lib/debug/tmp/by-path.debug",
              "jail/inside": "usr/lib/debug/tmp/jail/inside.debug"}
    for path, debug in places.items():
        program = tmp_path / path.split("/")[-1]
        run("gcc", "-O2", f"-Wl,--build-id=0x{path.encode().hex():0<40}", "-o", program,
            SOURCES / "jailed.c")
        place(split(program), files / (debug or build_id_path(program)))
        run("objcopy", f"--add-gnu-debuglink={program}.debug", program)
        place(program, files / path)
    result = play(guest, send(guest, files) + f"""
        for program in {" ".join(places)}; do
            start unshare -m sh -c \
                "mount --bind usr/lib/debug /usr/lib/debug && exec /tmp/$program jail"
            asleep
            pids=$pid${{pids:+,$pids}}
        done
        wtread {QUICK} --pid $pids -d 0.2
    """)
    assert len(result.profile.by_thread()) == len(places)
    assert_all(result.profile, *MAIN, "await_request", "pause", mark="complete")
