# SPDX-License-Identifier: GPL-2.0
"""wtread gets its share of an overloaded CPU, and takes no more."""

import pytest
from invoke import reader_only, succeed
from scenario import QUICK, THREAD, play

pytestmark = pytest.mark.shape("icount")

# Each distinct pair of a nice value and a policy (0 is normal) among a process's threads.
PRIORITIES = """
    priorities() { cut -d ' ' -f 19,41 /proc/$1/task/*/stat | sort -u | xargs; }
    renice -n -20 -p $$ >/dev/null
    crowded() { start nice -n 20 crowd $1 0 0; }
    # A reader that needs little may get it even in a crowd, and then has no cause to rise.
    # One that is starved must first get the CPU to notice, which can take seconds.
    starve_until() {
        chrt -f -p 3 $$ >/dev/null # or what follows would be read seconds late
        until eval "$1"; do
            chrt -f 2 timeout 0.6 chrt -f 1 sh -c 'while :; do :; done' || true
            sleep 1
        done
    }
    NO_REAL_TIME="/usr/bin/prlimit --rttime=10000000"
"""


def test_one_second_beside_300_spinners(guest):
    run = play(guest, "swamp 300 wtread -d 1 --pid")
    assert float(run.facts["seconds"]) <= 3
    assert run.profile.total == 301 * 100
    assert run.profile.percent(mark="lost") <= 1
    assert run.profile.count(*THREAD, "spinner", mark="complete") >= 0.99 * 300 * 100


@pytest.mark.slow
def test_a_large_output_takes_a_bounded_share(guest):
    facts = play(guest, """
        swamp 300 wtread -d 2 -o - --format script -o /dev/null --format script -o big.gz --pid
    """).facts
    assert float(facts["seconds"]) > 4, "there was too little to do"
    assert 0.7 <= float(facts["share"]) <= 0.85


@reader_only
def test_a_calm_machine_changes_nothing(guest):
    run = play(guest, PRIORITIES + f"""
        crowded 1
        nice -n 20 wtread {QUICK} --pid $pid -d 1 &
        sleep 0.6; fact reader "$(priorities $!)"; wait $!
    """)
    assert run.facts["reader"] == "0 0"


@reader_only
@pytest.mark.parametrize("nice, lowest, highest", [(0, -16, -12), (5, -11, -7), (-18, -18, -18)])
def test_nice_follows_the_load_and_the_user(guest, nice, lowest, highest):
    """Against 86 to 106 others, a quarter of the CPU takes 16 steps. Each easy second gives one
    back. The crowd leaves room for the kernel's threads and wtread's own, which count too."""
    run = play(guest, PRIORITIES + f"""
        $NO_REAL_TIME nice -n {20 + nice} wtread {QUICK} --all &
        reader=$!
        until grep -q /dev/wtsample /proc/$reader/maps; do kill -0 $reader; sleep 0.1; done
        crowded 86
        starve_until '[ $(cut -d " " -f 19 /proc/$reader/stat) -le {highest} ]'
        sleep 0.2
        fact reader "$(priorities $reader)"; fact helper "$(priorities $(pidof wt-files))"
        kill $pid; sleep 3
        fact after "$(priorities $reader)"
        kill $reader; wait $reader
    """)
    # It may give a step back between two readings.
    for process in "reader", "helper":
        numbers = [int(word) for word in run.facts[process].split()]
        assert lowest <= min(numbers[::2]) <= max(numbers[::2]) <= highest, run.facts
        assert set(numbers[1::2]) == {0}
    assert run.facts["after"] == f"{nice} 0"


@reader_only
def test_real_time_comes_and_goes_with_the_overload(guest):
    run = play(guest, PRIORITIES + f"""
        nice -n 20 wtread {QUICK} --all &
        reader=$!
        sleep 0.5
        crowded 100
        starve_until 'grep -q governor /proc/$reader/task/*/comm'
        fact during "$(cat /proc/$reader/task/*/comm | xargs)"
        kill $pid; sleep 2
        fact after "$(priorities $reader) $(priorities $(pidof wt-files))"
        kill $reader; wait $reader
    """)
    assert "wtread-governor" in run.facts["during"]
    assert run.facts["after"] == "0 0 0 0"


@reader_only
@pytest.mark.parametrize("nice", [0, 3])
def test_a_command_keeps_the_users_priority(guest, nice):
    job = succeed(guest, PRIORITIES + f"""
        crowded 20
        nice -n {20 + nice} wtread {QUICK} -o run.wt -- cut -d ' ' -f 19,41 /proc/self/stat
    """)
    assert job.stdout == f"{nice} 0\n"
