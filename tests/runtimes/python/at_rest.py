# SPDX-License-Identifier: GPL-2.0
"""Threads that wait in many kinds of frame. Writes Python's own view of them to dump.txt.

It imports nothing that takes an emulated CPU long."""

import _thread
import sys
import time

import native

SECRET = "not-" + "for-profiles"
threads = {}


def wait():
    threads[_thread.get_ident()] = names[_thread.get_ident()]
    native.block()


def sleeper():
    threads[_thread.get_ident()] = "sleeper"
    time.sleep(1e6)


def called_back():
    wait()


def callback():
    native.call_back(
        called_back)


def leaf_generator():
    yield 1
    wait()


def outer_generator():
    yield from leaf_generator()


def generator():
    for _ in outer_generator():
        pass


async def leaf_coroutine():
    wait()


async def outer_coroutine():
    await leaf_coroutine()


def coroutine():
    outer_coroutine().send(None)


class Shop:
    class Till:
        def __init__(self, late):
            def nested():
                return sorted([1], key=lambda _: late and wait())
            nested()


def method():
    for count in range(100):  # until the call is specialised
        Shop.Till(count == 99)


def größe():
    def 长度():
        𠀀()
    长度()


def 𠀀():
    try:
        raise KeyError(SECRET)
    except KeyError:
        wait()


def deep(left=200):
    deep(left - 1) if left else wait()


def far():
    """Steps between lines that are too long for one entry of any version's table, both ways."""
    source = "def spread():\n" + " x = 1\n" * 200 + " for x in (\n" + "\n" * 300
    source += "  map(lambda _: wait(), [1])):\n" + "\n" * 70000 + "  pass\nspread()\n"
    exec(compile(source, "far.py", "exec"), {"wait": wait})


def body(name, work):
    names[_thread.get_ident()] = name
    native.name_thread(name.encode())
    work()


def dump(frame):
    code = frame.f_code
    name = getattr(code, "co_qualname", code.co_name)
    outer = dump(frame.f_back) + ";" if frame.f_back else ""
    return f"{outer}{name} ({code.co_filename.rpartition('/')[2]}:{frame.f_lineno})"


names = {}
WORK = {"sleeper": sleeper, "callback": callback, "generator": generator, "coroutine": coroutine,
        "method": method, "unicode": größe, "deep": deep, "far": far}
sys.setswitchinterval(1000)  # so that a thread that has announced itself gets to its wait
for job in WORK.items():
    _thread.start_new_thread(body, job)
while len(threads) < len(WORK):
    time.sleep(0.01)
with open("dump.txt", "w", encoding="utf-8") as file:
    for ident, frame in sys._current_frames().items():
        if ident in threads:
            print(f"{threads[ident]};{dump(frame)}", file=file)
print("ready", flush=True)
time.sleep(1e6)
