# SPDX-License-Identifier: GPL-2.0
"""For tests of wtread's status and messages, where scenario.play() would expect a profile."""

import json
import re

import pytest
from scenario import PRELUDE

# For what wtread does alike on every kernel.
reader_only = pytest.mark.kernels("6.12")


def attempt(guest, script):
    """Runs script with the functions of scenario.sh. Its status may be anything."""
    return guest.run(PRELUDE + script, timeout=300, check=False)


def succeed(guest, script, timeout=300):
    return guest.run(PRELUDE + script, timeout)


def assert_refused(job, status, *words):
    """One line, with a cause and a remedy, and no profile."""
    assert job.returncode == status, job
    assert job.stdout == "", job
    assert re.fullmatch(r"wtread: [^\n]+; [^\n]+\n", job.stderr), job
    for word in words:
        assert word in job.stderr, job


def counters(text):
    """What --stats printed."""
    return json.loads(re.search(r"^\{.*\}$", text, re.MULTILINE)[0])
