"""The demo, at a small size."""

import subprocess

import pytest


def test_every_device_draws_the_same_picture(kiln):
    demo = kiln.build / "bin/kiln-demo"
    if not demo.exists():
        pytest.skip("this build has no examples")
    picture = kiln.folder / "demo.png"
    result = subprocess.run([demo, picture, "64"], env=kiln.env, capture_output=True, text=True)
    assert result.returncode == 0 and "All devices agree" in result.stdout, result
    assert picture.read_bytes().startswith(b"\x89PNG") and picture.stat().st_size > 2000
