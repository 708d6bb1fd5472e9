# SPDX-License-Identifier: GPL-2.0
"""Parses wtread's folded output, strictly, and answers questions about it.

    profile = Profile.parse(text)
    profile.total                                       ticks, over all threads
    profile.where("main", "nap", state="sleeping")      lines with these frames, in this order
    profile.percent("do_nanosleep_[k]", thread="a*")    of all the ticks in profile
    profile.by_thread()                                 {name: Profile}
    profile.heaviest.user                               the commonest stack's user frames
"""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

STATES = ("runnable", "sleeping", "uninterruptible", "iowait", "stopped", "throttled", "frozen")
MARKS = ("truncated", "incomplete", "lost")


def _bracketed(frame, names):
    return frame in [f"[{name}]" for name in names]


@dataclass(frozen=True)
class Stack:
    """One folded line. Frames are outermost first, and kernel frames keep their _[k]."""

    line: str
    thread: str
    mark: str  # "complete", or one of MARKS
    frames: tuple
    state: str  # "running", one of STATES, or "lost"
    blame: tuple  # what follows the state, from "[held by NAME]" on
    count: int

    @classmethod
    def parse(cls, line):
        match = re.fullmatch(r"([^\x00-\x1f]+) ([1-9][0-9]*)", line)
        assert match, f"not a folded line: {line!r}"
        thread, *frames = match[1].split(";")
        assert thread and all(frames), f"an empty frame: {line!r}"
        mark = frames.pop(0)[1:-1] if frames and _bracketed(frames[0], MARKS) else "complete"
        end = next((i for i, f in enumerate(frames) if _bracketed(f, STATES)), len(frames))
        state = frames[end][1:-1] if frames[end:] else "lost" if mark == "lost" else "running"
        return cls(line, thread, mark, tuple(frames[:end]), state, tuple(frames[end + 1:]),
                   int(match[2]))

    @property
    def user(self):
        return [frame for frame in self.frames if not frame.endswith("_[k]")]

    @property
    def kernel(self):
        """The kernel frames, without their _[k]."""
        return [frame[:-4] for frame in self.frames if frame.endswith("_[k]")]

    def has(self, *patterns):
        """Whether frames that match these come in this order. Only * is special."""
        frames = iter(self.frames)
        return all(any(_matches(frame, pattern) for frame in frames) for pattern in patterns)


def _matches(name, pattern):
    return fnmatchcase(name, re.sub(r"([?\[])", r"[\1]", pattern))


class Profile:
    """Some stacks. False when empty; prints as its heaviest lines, for failure messages."""

    def __init__(self, stacks):
        self.stacks = sorted(stacks, key=lambda stack: -stack.count)

    @classmethod
    def parse(cls, text):
        if isinstance(text, bytes):
            text = text.decode()
        assert text.endswith("\n"), f"empty or cut short: {text[-200:]!r}"
        return cls(Stack.parse(line) for line in text[:-1].split("\n"))

    def __iter__(self):
        return iter(self.stacks)

    def __bool__(self):
        return bool(self.stacks)

    def __repr__(self):
        lines = [stack.line[-600:] for stack in self.stacks[:25]]
        return "\n".join([f"{self.total} ticks in {len(self.stacks)} stacks", *lines])

    @property
    def total(self):
        return sum(stack.count for stack in self)

    @property
    def heaviest(self):
        return self.stacks[0]

    def where(self, *frames, thread="*", state=None, mark=None):
        return Profile(
            stack
            for stack in self
            if stack.has(*frames)
            and _matches(stack.thread, thread)
            and state in (None, stack.state)
            and mark in (None, stack.mark)
        )

    def without(self, *frames, **conditions):
        """The stacks that where() leaves out."""
        chosen = set(self.where(*frames, **conditions))
        return Profile(stack for stack in self if stack not in chosen)

    def count(self, *frames, **conditions):
        return self.where(*frames, **conditions).total

    def percent(self, *frames, **conditions):
        return 100 * self.count(*frames, **conditions) / self.total

    def by_thread(self):
        threads = {}
        for stack in self:
            threads.setdefault(stack.thread, []).append(stack)
        return {name: Profile(stacks) for name, stacks in threads.items()}
