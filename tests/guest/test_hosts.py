# SPDX-License-Identifier: GPL-2.0
"""Whole hosts and the always-on unit: titles, cgroups, and wtread's own threads."""

import gzip
import re
import shlex
from pathlib import Path

import pytest
from folded import Profile
from invoke import reader_only, succeed
from scenario import QUICK

pytestmark = pytest.mark.shape("icount")

UNIT = Path(__file__).resolve().parents[2] / "packaging/wtread@.service"
TENANTS = """
    mkdir -p /sys/fs/cgroup/system.slice/db.service
    start sh -c 'echo $$ >/sys/fs/cgroup/system.slice/db.service/cgroup.procs
        exec env -i TOKEN=sword""fish PADDING=$(seq -s "" 40) /opt/bin/tenants alice bob'
"""


def test_a_title_at_the_very_end_of_user_space(guest):
    text = succeed(guest, f"""
        start /usr/bin/setarch -R /opt/bin/parked with wor""ds
        wtread -q {QUICK} --all --once""").stdout
    assert "/opt/bin/parked with words" in text


def test_titles_and_cgroups_are_shown_recorded_and_followed(guest):
    """The quotes in the filters keep them from finding the shell that has this script."""
    succeed(guest, TENANTS + f"""
        alice=$(grep -l '^tenants: alice' /proc/[0-9]*/cmdline | cut -d/ -f3)
        wtread {QUICK} --all --once >once
        attach {QUICK} --all -o run.wt -o live.txt
        sleep 2
        kill -USR1 $alice
        sleep 3
        detach
        wtread -q {QUICK} -i run.wt -o replayed.txt
        wtread -q -i run.wt --title 'alice shop [local] 'in >changed
        wtread -q -i run.wt --cgroup /sys/fs/cgroup/system.slice/ >service
        wtread -q -i run.wt --thread 'wt*' --format report >ours
        wtread -q {QUICK} --all -d 1 --title 'bob shop ''[local]' >bob
        wtread -q {QUICK} --cgroup system.slice -d 0.1 --no-titles -o secret.wt
        wtread -q -i secret.wt --format report >secret
        wtread -q {QUICK} -p $pid -f -d 0.1 --format report >family
    """)
    once, report, ours, secret, family = (
        guest.read(name).decode() for name in ("once", "live.txt", "ours", "secret", "family"))
    cgroup = "  (/system.slice/db.service)\n"
    for text, doing in (once, "idle"), (report, "in transaction"):
        for title in ("/opt/bin/tenants alice bob", "tenants: bob shop [local] idle",
                      f"tenants: alice shop [local] {doing}"):
            assert title + cgroup in text
        assert "swordfish" not in text and "wtread itself is left out" in text
        assert "wtread-names" not in text and "wt-files" not in text
    assert report == guest.read("replayed.txt").decode()
    assert "wtread-names" in ours and "wt-files" in ours

    changed, service, bob = (Profile.parse(guest.read(name)).total
                             for name in ("changed", "service", "bob"))
    assert 170 <= changed <= 340 and service % 3 == 0 and service >= 1500 and bob == 100
    assert "alice" not in secret and secret.count("[tenants]" + cgroup) == 3
    assert "alice" not in family


def unit_command(**settings):
    """ExecStart as systemd expands it for wtread@db, with /tmp as the directory of state."""
    text = UNIT.read_text().replace("\\\n", " ")
    text = re.sub("%(.)", lambda found: {"i": "db", "S": "/tmp", "%": "%"}[found[1]], text)
    words = shlex.split(" ".join(re.findall(r"^Environment=(.*)", text, re.M)))
    variables = {**dict(word.split("=", 1) for word in words), **settings}
    command = ["env", *(f"{name}={value}" for name, value in variables.items())]
    for word in shlex.split(re.search(r"^ExecStart=(.*)", text, re.M)[1]):
        if re.fullmatch(r"\$\w+", word):
            command += variables[word[1:]].split()
        else:
            command.append(re.sub(r"\$\$|\${(\w+)}",
                                  lambda found: variables[found[1]] if found[1] else "$", word))
    return shlex.join(command).replace("/usr/bin/wtread", "/opt/bin/wtread")


@reader_only
@pytest.mark.parametrize("settings, endings", [
    ({}, ["pb.gz", "wt"]), ({"ENDING": "wt"}, ["wt"]),
    pytest.param({"RECORD": "no"}, ["pb.gz"], marks=pytest.mark.slow)])
def test_the_unit_keeps_recordings_within_its_bound(guest, settings, endings):
    command = unit_command(EVERY="1s", KEEP_SIZE="16K", OPTIONS=f"{QUICK} -d 7", **settings)
    names = succeed(guest, TENANTS + f"{command}; ls wtread/db").stdout.split()
    assert sorted(name.split(".", 1)[1] for name in names) == sorted(endings * 4)
    if "pb.gz" in endings:
        profile = gzip.decompress(guest.read(f"wtread/db/{names[0]}"))
        assert b"/system.slice/db.service" in profile and b"alice" not in profile
    if "wt" in endings:
        folded = succeed(guest, "wtread -i wtread/db --from -2s --title alice").stdout
        assert Profile.parse(folded).total == 2 * 2 * 19
