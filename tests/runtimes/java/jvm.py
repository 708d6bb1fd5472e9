# SPDX-License-Identifier: GPL-2.0
"""Runs the programs of demo/ under sampler.c, and reads what it and jcmd say of them."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import conda
from arch import ARCH
from folded import Profile

ROOT = Path(__file__).resolve().parents[3]
BUILD = ARCH.tree / "build/java"
DEBIAN = Path(f"/usr/lib/jvm/java-17-openjdk-{ARCH.name.replace('x86_64', 'amd64')}")
DEBIAN_SETTINGS = "/etc/java-17-openjdk"  # which a guest must be given
VERSIONS = (17, 21, 25)
CHAIN = ["Busy.work", "Chain.applyAsLong", *(f".step{n}" for n in range(10))]
JAVA_FRAME = re.compile(r"(?:dem.|java|javax|jdk|sun|org|jakarta)\.[^ ]+(?: \(.*\))?")


def home(version):
    return DEBIAN if version == 17 else conda.prefix(f"openjdk={version}", alone=True) / "lib/jvm"


def command(version, program, *flags):
    quiet = ["--enable-native-access=ALL-UNNAMED", "-XX:-PrintWarnings"] if version >= 25 else []
    return [str(home(version) / "bin/java"), *quiet, "-Xmx256m", *flags,
            "-cp", str(BUILD), f"demo.{program}"]


@dataclass
class Sampled:
    text: str
    notes: str  # why frames are missing

    @property
    def profile(self):
        return Profile.parse(self.text)


def sample(ticks, options, program, **environment):
    done = subprocess.run([BUILD / "sampler", str(ticks), *options.split(), "--", *program],
                          env=os.environ | environment, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr[-4000:]
    return Sampled(done.stdout, done.stderr)


def java_frames(frames):
    return [frame for frame in frames if JAVA_FRAME.fullmatch(frame)]


def is_marked(stack):
    return stack.mark != "complete" or "[incomplete]" in stack.frames


def is_uncertain(stack):
    return any(frame.startswith("[uncertain: ") for frame in stack.frames)


def unloaded_jobs(profile):
    """The stacks of Unloads in which a class has its own name, and those where it has another's."""
    letters = {stack: re.search(r"Unloads\.call(.);demo\.Unloads\$Job(.)", stack.line)
               for stack in profile}
    return [Profile(stack for stack, found in letters.items()
                    if found and (found[1] == found[2]) == is_right) for is_right in (True, False)]


def follows_chain(stack):
    """Whole from the thread's start, through C and back, with each planted call in its place."""
    frames = java_frames(stack.frames)
    start = frames.index("demo.Busy.work") if "demo.Busy.work" in frames else len(frames)
    planted = [frame for frame in frames[start:] if frame.startswith("dem") and "<" not in frame]
    return (stack.mark == "complete" and "[incomplete]" not in stack.frames
            and stack.has("start_thread", "java.lang.Thread.run", "demo.Busy.lambda$main$*")
            and (not planted or stack.has("demo.Planted.throughC", "call_back", "demo.Busy.work"))
            and len({frame[:4] for frame in planted[1:]}) <= 1
            and len(planted) <= len(CHAIN)
            and all(frame.endswith(name) for frame, name in zip(planted, CHAIN)))


def parse_thread_dump(text, by_tid=False):
    """Each thread's frames as --lines writes them, outermost first, by its name or tid."""
    threads = {}
    for block in text.split("Found one Java-level deadlock")[0].split("\n\n"):
        name = re.search(r'^"(.*?)".* nid=(\w+)', block, re.M)
        frames = []
        for method, place in re.findall(r"^\tat (.+?)\((?:[^()]*/)?(.*)\)$", block, re.M):
            method = re.sub(r"/0x[0-9a-f]+", "", method)
            frames.insert(0, f"{method} ({place})" if re.search(r":\d+$", place) else method)
        if name and frames:
            threads[int(name[2], 0) if by_tid else name[1][:15]] = frames
    return threads
