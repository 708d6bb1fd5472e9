# SPDX-License-Identifier: GPL-2.0
"""busy.py MODE [SWITCH-INTERVAL]: threads that keep the interpreter at work.

chains    each function is named after its path, so a stack shows by itself whether it is right
churn     the same with functions that are freed at once, so that their memory is used again
turns     two threads share the GIL, and one sleeps
deadlock  one thread has the GIL and wants a mutex, whose holder wants the GIL
"""

import _thread
import os
import sys
import time

import native

DEPTH = 3
# How a function calls each of its three children: within the loop, from C, and as a generator.
CALLS = {"a": "{}()", "b": "native.call_back({})", "c": "list({}())"}


def source_of(path):
    calls = [CALLS[letter].format(path + letter) for letter in CALLS if len(path) < DEPTH + 2]
    lines = ["for _ in range(64): pass", *calls, *(["yield"] if path.endswith("c") else [])]
    own = f"def {path}():\n" + "".join(f" {line}\n" for line in lines)
    return own + "".join(source_of(path + letter) for letter in CALLS if calls)


def chains():
    while True:
        planted["f_"]()


def churn():
    def run(number):
        space = {}
        exec(f"def made_{number}():\n for _ in range(20000): pass", space)
        space.pop(f"made_{number}")()

    space = {"run": run}
    exec("".join(f"def maker_{n}(): run({n})\n" for n in range(7)), space)
    while True:
        for number in range(7):
            space[f"maker_{number}"]()


def count_up():
    while True:
        pass


def count_down():
    while True:
        pass


def nap():
    time.sleep(1e6)


def take_mutex_first():
    native.lock()
    start(take_mutex_second)
    count_up()


def take_mutex_second():
    time.sleep(0.5)  # until the main thread has said that it is ready
    native.lock()


def start(work):
    def body():
        native.name_thread(work.__name__.encode())
        named.append(work)
        work()

    _thread.start_new_thread(body, ())


named = []
MODES = {"chains": [chains, chains], "churn": [churn], "turns": [count_up, count_down, nap],
         "deadlock": [take_mutex_first]}
if len(sys.argv) > 2:
    sys.setswitchinterval(float(sys.argv[2]))
if sys.argv[1] == "turns":
    # Else the thread that gives up the GIL loses the CPU to the one it wakes, before it can wait.
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
planted = {"native": native}
exec(compile(source_of("f_"), "chains.py", "exec"), planted)
for work in MODES[sys.argv[1]]:
    start(work)
time.sleep(0.1)
while len(named) < len(MODES[sys.argv[1]]):
    time.sleep(0.1)
print("ready", flush=True)
time.sleep(1e6)
