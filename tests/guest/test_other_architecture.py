# SPDX-License-Identifier: GPL-2.0
"""One guest of the architecture that this machine is not. "make test ARCH=..." has the rest."""

import subprocess

import pytest
from arch import ARM64, HOST, TOP, X86_64
from folded import Profile
from guest import NEWEST_ARM64, Shape
from scenario import MAIN, QUICK, assert_all, play

OTHER, KERNEL = (X86_64, "6.12") if HOST == ARM64.name else (ARM64, NEWEST_ARM64)
pytestmark = [pytest.mark.kernels(KERNEL), pytest.mark.shape(Shape(cpus=1, icount=0, arch=OTHER))]


def opened_here(path):
    return subprocess.run([TOP / "wtread", "-q", QUICK, "-i", path], stdout=subprocess.PIPE,
                          text=True, check=True).stdout


def test_threads_are_whole_and_their_recording_opens_here(guest):
    run = play(guest, f"""
        start tangle; sleep 0.1
        wtread {QUICK} --pid $pid -d 0.5 --check-stacks --stats -o - -o there.wt
        cp there.wt /results""")
    assert_all(run.profile, mark="complete")
    assert_all(run.profile.where(thread="tangle"), *MAIN, "pause", "*sys_*_[k]", "schedule_[k]",
               state="sleeping")
    assert run.profile.where("start_thread", "*pthread_mutex_lock", "*futex*_[k]")
    assert not run.stats["stacks_differed"] and not run.stats["kernel_stacks_differed"]
    here = Profile.parse(opened_here(guest.results / "there.wt"))
    assert set(here) == set(run.profile)


def test_stacks_are_whole_at_every_instruction(guest):
    profile = play(guest, f"""
        start stepped; read -r child <&3
        attach {QUICK} --pid $child -F 1000
        cue; read -r _ <&3
        detach""").profile
    assert_all(profile.without(mark="lost"), *MAIN, "tour", mark="complete")
    assert profile.where("realigns_stack", "saves_registers") and profile.where("*clock_gettime")


@pytest.mark.parametrize("sample", sorted(path.name for path in (TOP / "tests/samples").iterdir()))
def test_recordings_from_here_open_there(guest, sample):
    there = guest.run(f"wtread -q {QUICK} -i /src/tests/samples/{sample}").stdout
    assert Profile.parse(there) and there == opened_here(TOP / "tests/samples" / sample)
