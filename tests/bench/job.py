#!/usr/bin/python3 -S
# SPDX-License-Identifier: GPL-2.0
"""Usage: job.py COUNTERS

One busy thread, some 40 Python frames deep, that counts its units of work as job.c does."""

import mmap
import sys


def mix(state):
    for _ in range(32):
        state = (state * 75 + 74) % 65537
    return state


def odd(depth, state):
    return even(depth - 1, state)


def even(depth, state):
    return odd(depth - 1, state) if depth else mix(state)


def main():
    with open(sys.argv[1], "r+b") as file:
        counters = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
    while True:
        even(40, 1)
        counters[0] += 1


main()
