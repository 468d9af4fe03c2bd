"""Builds and runs the sample project, as a user would."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD_DIR"])


def run(*command, status=0, cwd="/", **env):
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def configure(folder, language, *options):
    """Copies the project to `folder`, and gives its build folder."""
    shutil.copytree(ROOT / "tests/package/project", folder / "source")
    build = folder / "build"
    run(
        "cmake", "-GNinja", "-S", folder / "source", "-B", build, f"-DLANGUAGE={language}", *options
    )
    return build
