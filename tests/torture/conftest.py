# SPDX-License-Identifier: GPL-2.0
"""Lets these tests import the helpers of tests/guest."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "guest"))
