"""Runs clang-tidy on each of the project's C files in a build, once, on all cores."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main(build: Path) -> int:
    # clang-tidy checks a file again for each target that compiles it, so keep one command a file.
    commands = {
        entry["file"]: entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if entry["file"].endswith(".c") and not Path(entry["file"]).is_relative_to(build)
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))

        def check(file: str) -> bool:
            # The commands are GCC's, and clang does not know all of its options.
            options = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]
            result = subprocess.run(
                ["clang-tidy", "--quiet", "-p", folder, *options, file],
                capture_output=True,
                text=True,
                check=False,
                cwd=ROOT,
            )
            if result.returncode != 0:
                print(result.stdout or result.stderr, flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            passed = list(pool.map(check, commands))
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
