# SPDX-License-Identifier: GPL-2.0
"""Debian's own stripped programs, against eu-stack."""

import pytest
import reference
from scenario import captured, play

PYTHON = """
import queue, select, socket, threading, time
server = socket.create_server(("127.0.0.1", 0))
for wait in (lambda: time.sleep(1e6), queue.Queue().get, server.accept,
             lambda: sorted([1], key=lambda _: select.select([], [], []))):
    threading.Thread(target=wait).start()
time.sleep(0.5)
print("ready", flush=True)
threading.Event().wait()
"""


def compare(guest, start, state):
    """Returns the profile, once each thread's commonest stack in a state agrees with eu-stack's."""
    # A stopped thread is where it slept, and stays there however long eu-stack takes.
    profile = captured(play(guest, f"""
        {start}; asleep
        wtread {reference.WTREAD_OPTIONS} --pid $pid -d 2
        asleep; kill -STOP $pid
        until [ "$(threads_in '[^T]')" = 0 ]; do sleep 0.02; done
        wtread {reference.WTREAD_OPTIONS} --pid $pid --once --format folded
        {reference.EU_STACK} $pid >eu-stack
    """).profile)
    theirs = reference.parse_eu_stack(guest.read("eu-stack").decode())
    ours = reference.by_tid(profile)
    assert ours.keys() == theirs.keys()
    for tid, frames in theirs.items():
        stack = ours[tid].where(state=state).heaviest
        assert reference.agree(stack, frames), f"{stack.line}\n{frames}"
    assert not profile.without(mark="complete")
    return profile.without(state="stopped")


@pytest.mark.shape("icount")
def test_ping(guest):
    # It sleeps now in poll() and now in recvmsg(), so only the last place can be compared.
    # Its first rounds wait for the host's files.
    profile = compare(guest, "start /usr/bin/ping -q 127.0.0.1; sleep 3", "stopped")
    assert profile.percent("__libc_start_main", "ping+0x*", state="sleeping") >= 90, profile


def test_python(guest):
    guest.write("waits.py", PYTHON)
    profile = compare(guest, "start /usr/bin/python3 -S waits.py", "sleeping")
    assert len(profile.by_thread()) == 5
    for call in ("do_nanosleep_[k]", "futex_wait*", "inet_csk_accept_[k]", "do_select*"):
        assert profile.where("_PyEval_EvalFrameDefault", call), profile
