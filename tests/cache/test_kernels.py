"""The cache as kernels use it. The fake plugin tells when it has to translate."""

import subprocess

import pytest


@pytest.fixture
def cached(kiln):
    kiln.fake("acme")
    kiln.env |= {"KILN_BACKEND": "acme", "KILN_CACHE_DIR": str(kiln.folder / "cache")}
    kiln.write("k.cl", '#include "n.h"\nkernel void k(global int *out) { *out = N + M; }')
    kiln.write("n.h", "#define N 10")
    return kiln


def compiles(kiln, expected=11, option="-DM=1", **env):
    result = kiln("run", "k.cl", "--global", "1", option, "out=zeros:1", "--print", "out", **env)
    assert result.stdout == f"{expected}\n"
    return "acme translates" in result.stderr


def test_a_second_run_compiles_nothing(cached):
    assert compiles(cached)
    assert not compiles(cached)
    assert compiles(cached, KILN_CACHE_DIR="off")


def test_an_edited_header_option_setting_or_driver_is_a_miss(cached):
    assert compiles(cached)
    assert compiles(cached, 12, "-DM=2")
    assert compiles(cached, KILN_CHECKS="off")
    cached.write("n.h", "#define N 20")
    assert compiles(cached, 21)
    cached.fake("acme", "driver=next")
    assert compiles(cached, 21)
    assert not compiles(cached, 21)


def test_another_build_of_the_plugin_is_a_miss(cached):
    assert compiles(cached)
    plugin = cached.fake("acme")
    image = bytearray(plugin.read_bytes())
    image[image.index(b"\x03\0\0\0GNU\0") + 8] ^= 1  # the first byte of the build id
    plugin.write_bytes(image)
    assert compiles(cached)


def test_a_binary_that_the_driver_rejects_is_compiled_again(cached):
    cached.saxpy()
    cached.fake("acme", "rejects-binaries")
    log = cached.saxpy().stderr
    assert log.index("acme rejects") < log.index("acme translates")


def test_a_damaged_or_unusable_cache_costs_a_recompile(cached):
    assert compiles(cached)
    (entry,) = (cached.folder / "cache/kernels").iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert compiles(cached)
    assert not compiles(cached)
    assert compiles(cached, KILN_CACHE_DIR="k.cl/cache")
    assert compiles(cached, KILN_CACHE_DIR="small", KILN_CACHE_LIMIT="10")


def test_the_layout_and_the_code_are_each_made_again_alone(cached):
    assert compiles(cached)
    (layout,) = (cached.folder / "cache/layouts").iterdir()
    whole = layout.read_bytes()
    layout.write_bytes(whole[:-9] + b"damage...")
    assert not compiles(cached)
    assert layout.read_bytes() == whole
    (code,) = (cached.folder / "cache/kernels").iterdir()
    code.unlink()
    assert compiles(cached)


def test_a_cached_kernel_prints_and_explains_its_fault(cached):
    cached.write("f.cl", 'kernel void f(global int *out) { printf("%s", "hi"); out[2] = 1; }')
    for is_first in True, False:
        result = cached("run", "f.cl", "--global", "1", "out=zeros:2", status=1)
        assert result.stderr.count("acme translates") == is_first
        assert result.stdout.startswith("hi")
        assert "f.cl:1:" in result.stderr and "wrote out[2], but out has 2 ints" in result.stderr


def test_sixteen_processes_share_an_empty_cache_and_one_is_killed(cached):
    def start(*arguments):
        command = [cached.build / "tests/cache-worker", *arguments]
        return subprocess.Popen(
            command, env=cached.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    with start("stop halfway") as victim:
        workers = [start() for _ in range(15)]
        progress = victim.stdout.read(5)
        victim.kill()
    assert progress == b"....."
    assert [worker.communicate()[0] for worker in workers] == [b"." * 20] * 15
    assert [worker.returncode for worker in workers] == [0] * 15

    output, log = start().communicate()
    assert output == b"." * 20 and b"translates" not in log
    assert "kernels: 20\n" in cached("cache", "info").stdout


def test_info_and_clear(cached):
    assert "kernels: 0\n" in cached("cache", "info").stdout
    assert not (cached.folder / "cache").exists()
    assert compiles(cached)
    info = cached("cache", "info", KILN_CACHE_LIMIT="1.5G").stdout
    assert "kernels: 1\n" in info and "of 1.5 GiB" in info and str(cached.folder) in info
    assert "removed 1 " in cached("cache", "clear").stdout
    assert compiles(cached)
    assert "off" in cached("cache", "info", KILN_CACHE_DIR="off").stdout
    assert "KILN_CACHE_LIMIT" in cached("cache", "info", KILN_CACHE_LIMIT="x", status=1).stderr
