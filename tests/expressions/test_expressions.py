"""Compares the device of KILN_BACKEND with the interpreter, on short expressions and edge values.

For a long run, KILN_TEST_ROUNDS gives the number of kernels and KILN_TEST_SEED the first seed."""

import os
import random

import kiln
import numpy as np
import pytest
from generator import Case, Generator, edge_word

ITEMS = 512
CASES = 120
FIRST_SEED = int(os.environ.get("KILN_TEST_SEED", 1))
ROUNDS = int(os.environ.get("KILN_TEST_ROUNDS", 2))

NARROW_SUM = "(x >> 48) + (x >> 48) * 3 + (x >> 48) * 5"

# One of each kind that NVIDIA's compilers get wrong, and at the end lavapipe.
KNOWN = [
    Case("int int int", "int", "max((int)abs(x), y)"),
    Case("int int int", "int", "min(min((int)-(uint)y, x), z)"),
    Case("int int ushort", "int", "max((int)abs(~z), (int)((uint)x + z + x))"),
    Case("int int int", "int", "(int)abs(x) > min(y, z) ? (int)abs(x) : min(y, z)"),
    Case("int int int", "int", "rotate((ushort)x, (ushort)8)"),
    Case("int int int", "int", "max(x, (int)((uint)z - y))", 3),
    Case("uint uint uint", "int", "((int)-x >> 31) + y"),
    Case("int int int", "int", "fmax(fmin(as_float(x | 1 << 29), 1.0f), 0.0f)"),
    Case("ulong ulong ulong", "ulong", "(x << 16 << 16) + 1 << 16"),
    Case("uchar uchar uchar", "long", "(char)-x"),
    Case("ushort ushort ushort", "int", "(short)-x"),
    Case("ulong long uint", "ulong", f"y * 31 + {NARROW_SUM} + z + ({NARROW_SUM} + 31)"),
    Case("ushort ushort ushort", "ushort", "rotate((ushort)(32 * x), (ushort)3)"),
    Case("uchar uchar uchar", "int", "add_sat((uchar)244, z)"),
    Case("uchar uchar uchar", "int", "(uchar)(y - sub_sat((uchar)253, y))"),
    Case("uchar uchar uchar", "int", "popcount((uchar)(x ^ 16))"),
    Case("ulong ulong ulong", "ulong", "sub_sat(x, y)"),
    Case("ulong ulong ulong", "ulong", "add_sat(x, y)"),
    Case("ulong ulong ulong", "ulong", "add_sat(0x100000000UL, x) % 3"),
    Case("ulong ulong ulong", "ulong", "x % 2 * y"),
    Case("uchar ulong char", "ulong", "mad_sat((ushort)((ushort)y % 2), (ushort)x, (ushort)x)"),
    Case("char long ulong", "char", "bitselect(-(long)x, (long)(x == y), (long)(clz(z) > x))"),
    Case("uint uint uint", "uint", "convert_ulong_sat(convert_float(x) * 16)"),
    Case("uint int int", "int", "mad_hi(y, y, (int)x)", 3),
    Case("ulong ulong ulong", "long", "((ulong)((long)x / 10) << 24) + z", 3),
    Case("short short short", "ulong", "(ulong)x << 31"),
    Case("uint uint uint", "ulong", "(ulong)mul_hi(x, y) - z"),
    Case("ulong ulong ulong", "int", "(long)(y << 24) < 0x2000000"),
    Case("int int int", "int", "1 < max((long)x, 0L)"),
    Case("short short short", "int", "-1 > min((long)x, 0L)"),
]


@pytest.fixture(scope="module")
def clients():
    try:
        return kiln.Client("cpu"), kiln.Client()
    except kiln.Error as error:
        if error.status != "KILN_ERROR_UNAVAILABLE":
            raise
        pytest.skip(str(error))


def source_of(cases):
    """No two cases share a load, which would keep a driver from seeing each by itself."""
    lines = [
        "#pragma OPENCL FP_CONTRACT OFF",
        "kernel void run(global const ulong *in, global ulong *out) {",
        "const int i = get_global_id(0);",
    ]
    for number, case in enumerate(cases):
        lines.append("{")
        for index, (kind, name) in enumerate(zip(case.inputs.split(), "xyz", strict=True)):
            lines.append(
                f"{kind} {name} = *(global const {kind} *)(in + i + {3 * number + index});"
            )
        if case.turns:
            lines.append(f"for (int j = 0; j < {case.turns}; j++) {{ z = j; x = {case.text}; }}")
        lines.append(f"*(global {case.output} *)(out + i + {number * ITEMS}) = {case.text}; }}")
    return "\n".join([*lines, "}"])


def differences(clients, cases, rng):
    inputs = np.array([edge_word(rng) for _ in range(ITEMS + 3 * len(cases))], np.uint64)
    wanted, got = np.zeros((2, len(cases), ITEMS), np.uint64)
    for client, outputs in zip(clients, (wanted, got), strict=True):
        client.compile(source_of(cases), "-w", checks="off").run(ITEMS, inputs, outputs, local=64)
    found = []
    for number in np.flatnonzero((wanted != got).any(axis=1)):
        item = np.flatnonzero(wanted[number] != got[number])[0]
        words = ", ".join(map(hex, inputs[item + 3 * number :][:3]))
        found.append(
            f"{cases[number]} of {words} is {got[number, item]:#x}, not {wanted[number, item]:#x}"
        )
    return found


# NVIDIA's Vulkan driver has other faults in a kernel that uses a double.
@pytest.mark.parametrize("real", ["float", "double"])
def test_known_faults_of_drivers_do_not_show(clients, real):
    cases = [*KNOWN, Case("short short short", "long", f"({real})x * 0.5f + y")]
    assert differences(clients, cases, random.Random(0)) == []


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + ROUNDS))
def test_random_expressions_agree(clients, seed):
    rng = random.Random(seed)
    generator = Generator(rng, ["float", "double"][: 1 + seed % 2])
    assert differences(clients, [generator.case() for _ in range(CASES)], rng) == []
