# SPDX-License-Identifier: GPL-2.0
"""Runs scripts that exercise /dev/wtsample, with the functions of scenario.sh and device.sh."""

import json
from pathlib import Path

import scenario

PRELUDE = scenario.PRELUDE + Path(__file__).with_suffix(".sh").read_text()
STORMS = ("threads", "forks", "execs", "exits", "maps", "stacks", "waits")


def run(guest, script, timeout=300):
    return guest.run(PRELUDE + script, timeout)


def reports(guest, script, timeout=300):
    """The JSON objects that the script prints, one on a line."""
    lines = run(guest, script, timeout).stdout.splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]
