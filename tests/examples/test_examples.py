"""The examples, at small sizes. Each checks its own result, and fails if that is wrong."""

import os
import re
import struct
import subprocess
import zlib

import pytest

BACKEND = os.environ.get("EXAMPLES_BACKEND", "cpu")
once = pytest.mark.skipif(BACKEND != "cpu", reason="the same on every backend")


@pytest.fixture(scope="session", autouse=True)
def device():
    others = [f"!{name}" for name in ("cuda", "opencl", "vulkan") if name != BACKEND]
    command = [f"{os.environ['BUILD_DIR']}/bin/kiln", "devices"]
    env = os.environ | {"KILN_BACKEND": ",".join([BACKEND, *others])}
    if BACKEND != "cpu" and subprocess.run(command, env=env).returncode == 1:
        pytest.exit(f"{BACKEND} has no device", returncode=77)


@pytest.fixture
def example(kiln):
    def run(name, *arguments, **options):
        kiln.program = kiln.build / f"bin/kiln-{name}"
        return kiln(*arguments, KILN_BACKEND=BACKEND, **options)

    return run


def grey_png(width, height):
    rows = (bytes([0, *(x * y * 7 % 256 for x in range(width))]) for y in range(height))
    header = struct.pack(">2I5B", width, height, 8, 0, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(rows)), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def test_the_filter_chain_writes_a_picture_of_the_same_size(example, tmp_path):
    (tmp_path / "in.png").write_bytes(grey_png(67, 41))
    assert "the same as on the host" in example("filter", "in.png", "out.png").stdout
    assert (tmp_path / "out.png").read_bytes()[12:24] == b"IHDR" + struct.pack(">2I", 67, 41)


def test_the_solver_converges_as_conjugate_gradients_do(example):
    iterations = re.search(r"(\d+) iterations", example("solver", "13").stdout)
    assert 10 < int(iterations[1]) <= 50


def test_a_data_set_may_be_larger_than_the_budget(example):
    moved = re.search(r"(\d+) MiB moved out, (\d+) MiB back", example("oversize", "8", "4").stdout)
    assert int(moved[1]) >= 4 and int(moved[2]) >= 4


@once
def test_with_no_budget_what_fits_stays_on_the_device(example):
    assert " 0 MiB moved out" in example("oversize", "1", "0").stdout


def test_threads_share_a_librarys_service(example):
    assert "all different" in example("service").stdout


@pytest.mark.skipif(BACKEND == "vulkan", reason="lavapipe takes long to compile it")
def test_sgemm_is_tuned_once(example, tmp_path):
    first, second = (example("sgemm", "256", KILN_CACHE_DIR=tmp_path / "cache") for _ in range(2))
    assert first.stdout.count("GFLOP/s") > 1
    assert second.stdout.splitlines() == first.stdout.splitlines()[-1:]


@once
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["filter", "saxpy.cl", "out.png"], "saxpy.cl: Not a PNG"),
        (["demo", "out.png", "64x"], "usage"),
        (["solver", "0"], "usage"),
        (["oversize", "1x"], "usage"),
        (["sgemm", "300"], "usage"),
    ],
)
def test_bad_input_is_named(example, arguments, message):
    assert message in example(*arguments, status=1).stderr
