"""The SPIR-V of the project's kernels is valid for Vulkan.

The validation layer checks likewise each module that the other suites load.
"""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = [
    Path(__file__).with_name("shapes.cl"),
    Path(__file__).with_name("hidden.cl"),
    *sorted(ROOT.glob("examples/**/*.cl")),
    *sorted(ROOT.glob("bench/kernels/**/*.cl")),
]


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="spirv-val is not installed")
@pytest.mark.parametrize(("target", "checks"), [("vulkan", "off"), ("vulkan:nvidia", "report")])
@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_valid(kiln, source, target, checks):
    module = kiln.folder / "module.spv"
    kiln("compile", source, "--target", target, "-o", module, KILN_BACKEND="", KILN_CHECKS=checks)
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", module], check=True)


def test_a_constant_too_large_for_spirv_is_refused(kiln):
    source = kiln.write(
        "large.cl",
        "constant int table[70000] = {1, 2};\n"
        "kernel void look_up(global int *x) { *x = table[*x]; }\n",
    )
    result = kiln("compile", source, "--target", "vulkan", "-o", "out", KILN_BACKEND="", status=1)
    assert "constant of 280000 bytes" in result.stderr
