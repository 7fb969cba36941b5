"""Builds and installs this checkout with no network."""

import subprocess
import sys
import sysconfig
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


def run(*command, cwd=None):
    return subprocess.check_output(command, cwd=cwd, text=True, timeout=120).strip()


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def lend_dependencies(home):
    """Let the virtual environment at `home` import atende's dependencies. Gives its own folder of packages."""
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    packages.mkdir(parents=True, exist_ok=True)
    # This does not lend the checkout: Python reads no .pth file in a folder that one names.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return packages
