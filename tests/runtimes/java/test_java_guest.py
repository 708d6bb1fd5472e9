# SPDX-License-Identifier: GPL-2.0
"""A JVM with default flags, from the module to each kind of output."""

import shlex

import pytest
from guest import Shape
from jvm import DEBIAN, DEBIAN_SETTINGS, java_frames
from scenario import QUICK, assert_all, captured, play
from folded import Profile


@pytest.mark.kernels("6.12")
@pytest.mark.shape("smp2")
def test_stacks_and_holders(guest):
    pass
