# SPDX-License-Identifier: GPL-2.0
"""The versions of runtimes that Debian lacks, from conda-forge. Only for tests marked long."""

import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

from arch import ARCH, HOST
from guest import Shape

ROOT = Path(os.environ.get("WTSAMPLE_CACHE", Path.home() / ".cache/wtsample")) / "conda"
# A guest that sees every prefix, at the same path.
SHAPE = Shape(shares=(str(ROOT),))


def prefix(*specifications, alone=False):
    """Installs packages such as "openjdk=21" once, and returns the folder that has their bin/.

    alone leaves out what they depend on."""
    name = "+".join(re.sub(r"[^\w.]+", "-", one).strip("-") for one in specifications)
    name += "" if ARCH.name == HOST else f"-{ARCH.name}"
    platform = ARCH.name.replace("x86_64", "64").replace("arm64", "aarch64")
    folder = ROOT / name
    ROOT.mkdir(parents=True, exist_ok=True)
    with open(ROOT / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            assert shutil.which("micromamba"), \
                "micromamba is needed to fetch other versions from conda-forge; put it on PATH"
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run(["micromamba", "create", "-q", "-y", "-p", folder, "--override-channels",
                            "-c", "conda-forge", f"--platform=linux-{platform}",
                            *(["--no-deps"] if alone else []), *specifications],
                           check=True, timeout=1800)
            (folder / "installed").touch()
    return folder
