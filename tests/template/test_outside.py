"""The template as a vendor meets it: a copy outside the checkout, and an installed Kiln."""

import shutil
import subprocess
from pathlib import Path

TEMPLATE = Path(__file__).parents[2] / "backends/template"


def cmake(*arguments):
    result = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_renamed_copy_runs_a_kernel_through_the_installed_command(kiln, tmp_path):
    prefix, source = tmp_path / "prefix", tmp_path / "acme"
    cmake("--install", kiln.build, "--prefix", prefix)
    shutil.copytree(TEMPLATE, source)
    for file in source.iterdir():
        file.write_text(file.read_text().replace("template", "acme"))
    strict = "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"
    cmake("-S", source, "-B", kiln.plugins, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", strict)
    cmake("--build", kiln.plugins)

    kiln.program = prefix / "bin/kiln"
    kiln.saxpy("--backend", "acme")
    assert [device["backend"] for device in kiln.survey()["devices"]] == ["cpu", "acme"]
    refused = kiln.saxpy("--backend", "acme", status=1, KILN_PLUGIN_PATH="")
    assert 'no backend "acme"' in refused.stderr
