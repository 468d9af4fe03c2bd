"""Compares the device of KILN_BACKEND with the interpreter, on short expressions and edge values.

long_run.py does the same for as many seeds as there is time for."""

import random

import kiln
import pytest
from comparison import differences, differences_of_seed
from generator import Case

NARROW_SUM = "(x >> 48) + (x >> 48) * 3 + (x >> 48) * 5"
X, Y = (f"as_float({name} & 0x3fffffff | 0x30000000)" for name in "xy")
QUOTIENT, REMAINDER = "z / (x & 126 | 2)", "z % (x & 62 | 2)"  # costly, so a branch remains

# One of each kind that NVIDIA's compilers get wrong, and at the end lavapipe.
KNOWN = [
    Case("int int int", "int", "max((int)abs(x), y)"),
    Case("int int int", "int", "min(min((int)-(uint)y, x), z)"),
    Case("int int int", "int", "max(max((int)((uint)x * -1u), y), z)"),
    Case("int int ushort", "int", "max((int)abs(~z), (int)((uint)x + z + x))"),
    Case("int int int", "int", "(int)abs(x) > min(y, z) ? (int)abs(x) : min(y, z)"),
    Case("int int int", "int", "rotate((ushort)x, (ushort)8)"),
    Case("int int int", "int", "max(x, (int)((uint)z - y))", 3),
    Case("uchar uchar uint", "int", "max((uint)x, -1u - ~(uint)x)"),
    Case("uint uint uint", "int", "min(x, -1u - y)"),
    Case("uint uint uint", "int", "((int)-x >> 31) + y"),
    Case("int int int", "int", "fmax(fmin(as_float(x | 1 << 29), 1.0f), 0.0f)"),
    Case("ulong ulong ulong", "ulong", "(x << 16 << 16) + 1 << 16"),
    Case("ulong ulong ulong", "ulong", "x * 0x10000 - 8", 3),
    Case("ulong ulong ulong", "ulong", "(x << 16) - 8", 3),
    Case("ulong ulong ulong", "ulong", "(x << 16) - 8", 403),
    Case("ulong ulong ulong", "ulong", "x * 0x7fffffff - 0x7fffffff", 3),
    Case("ulong ulong ulong", "ulong", "(~x << 9) + ~y"),
    Case("ulong ulong ulong", "ulong", "((z ? ~x : ~(x + 1)) << 9) + ~y", 3),
    Case("long long long", "long", "max((ulong)min(x, 0L), 0UL)"),
    Case("ushort uchar ushort", "long", "rotate((ushort)((ushort)(x << 1) - y), (ushort)8)", 3),
    Case("long long long", "long", "((ulong)y << 63) - (y >> 1)"),
    Case("long long long", "long", "((ulong)y << 56) + (y >> 8)"),
    Case("int int int", "int", "fabs(as_float(y | 1 << 29)) >= 0"),
    Case("int int int", "int", "-fabs(as_float(y | 1 << 29)) < 1"),
    Case("int int int", "int", "fabs(as_float(y | 1 << 29)) + 1 > 0.5f"),
    Case("int int int", "int", "as_float(y | 1 << 29) * as_float(y | 1 << 29) >= -1"),
    Case("int char int", "int", "convert_uint_sat(fmin(trunc(as_float(y | 1 << 29)), 1.0f))"),
    Case(
        "ulong ulong int",
        "float",
        "y + x != y ? (float)(short)y : (float)((half)(short)y - (half)7)",
    ),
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
    Case("uint uint uint", "ushort", "rotate((ushort)x, (ushort)8)"),
    Case("uint uint uint", "int", "popcount(rotate((ushort)x, (ushort)8))"),
    Case("uint uint uint", "int", "UINT_MAX / (x & 126 | 2) >= y ? x : z"),
    Case("uint uint uint", "int", "(x | 1) * y / (x | 1) != y"),
    Case("uint int int", "int", "mad_hi(y, y, (int)x)", 3),
    Case("ulong ulong ulong", "long", "((ulong)((long)x / 10) << 24) + z", 3),
    Case("short short short", "ulong", "(ulong)x << 31"),
    Case("uint uint uint", "ulong", "(ulong)mul_hi(x, y) - z"),
    Case("ulong ulong ulong", "int", "(long)(y << 24) < 0x2000000"),
    Case("ulong int int", "ulong", "-((ulong)y * 0xffffffff80000000UL) - x"),
    Case("int int int", "int", "as_int(-as_float(x | 1 << 29)) < 0"),
    Case("int int int", "float", f"(double){X} / {Y}"),
    Case("int int int", "float", f"(half){X}"),
    Case("short char char", "float", "((half2)(x, 0) * (half2)(y, z)).y"),
    Case("short char char", "float", "((bfloat2)(x, 0) * (bfloat2)(y, z)).y"),
    Case("char int int", "float", "fma((bfloat2)(-0.0f, 1), (bfloat2)(0, -1), (bfloat2)(x)).y"),
    Case("int int int", "int", "x != 1 ? y / (z & 126 | 2) : ~x"),
    Case("int int int", "int", f"y > x ? {QUOTIENT} : (uint)y > (uint)x ? {REMAINDER} : x"),
    Case(
        "int int int",
        "int",
        f"(x | 1 << 29) < (y | 1 << 29) ? {QUOTIENT} : "
        f"as_float(x | 1 << 29) < as_float(y | 1 << 29) ? {REMAINDER} : x",
    ),
    Case(
        "int int int",
        "int",
        f"(x | 1 << 29) < (y | 1 << 29) ? {QUOTIENT} : "
        f"(uint)(x | 1 << 29) < (uint)(y | 1 << 29) ? {REMAINDER} : "
        "as_float(x | 1 << 29) < as_float(y | 1 << 29) ? z / (y & 30 | 2) : x",
    ),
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


# See differences_of_seed for the company that they keep.
@pytest.mark.parametrize(
    "company", ["x", "convert_ulong_sat(convert_float(x) * 16)", "(uint)((double)x * 0.5 + 3)"]
)
def test_known_faults_of_drivers_do_not_show(clients, company):
    cases = [Case("uint uint uint", "uint", company), *KNOWN]
    assert differences(clients, cases, random.Random(0)) == []


# Some drivers get these as pairs of 32-bit operations, whose form depends on the constants.
@pytest.mark.parametrize("kind", ["long", "ulong"])
def test_every_64_bit_operation_agrees(clients, kind):
    divisors = [
        3,
        7,
        1 << 31,
        (1 << 32) - 1,
        1 << 32,
        10**18,
        (1 << 63) - 1,
        1 << 63,
        -7,
        -(1 << 40),
    ]
    operands = [f"({kind}){number % (1 << 64)}UL" for number in divisors] + ["(y & ~1L | 2)"]
    texts = [
        *(f"x {sign} {operand}" for sign in "/%" for operand in operands),
        *(f"x {sign} {count}" for sign in ("<<", ">>") for count in (1, 31, 32, 33, 63, "y")),
        *(f"x {sign} y" for sign in ("<", "<=", "==", "!=", "&", "|", "^")),
        *(f"(ulong)x {sign} {operand}" for sign in "+-*" for operand in ("y", "(1UL << 32)", "-5")),
        *(f"{name}(x, y)" for name in ("min", "max", "mul_hi")),
        "(long)(int)x * (int)y",
        "(long)(int)x * -3",
        "(ulong)(uint)x * (uint)y",
        "((global const uint *)(in - x))[2 * ((ulong)(x & y) + (x & ~y))]",
    ]
    cases = [Case(f"{kind} {kind} {kind}", kind, text) for text in texts]
    assert differences(clients, cases, random.Random(0)) == []


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_expressions_agree(clients, seed):
    assert differences_of_seed(clients, seed) == []
