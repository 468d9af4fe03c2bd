"""Reduce and scan."""

import library as ops
import numpy as np
import pytest
from arrays import (
    COMPLEX,
    EPSILON,
    FLOATS,
    INTEGERS,
    ORDERED,
    Placed,
    assert_close,
    assert_equal,
    pick,
    put,
    random_shape,
    random_values,
    rounded,
)

UFUNCS = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}
UFUNCS |= {"any": np.logical_or, "all": np.logical_and}


def random_axes(rng, shape):
    return tuple(axis for axis in range(len(shape)) if rng.random() < 0.55)


def exact_case(rng, shape):
    """An operator, values and types for which the order does not matter."""
    op = pick(rng, list(UFUNCS))
    type = pick(rng, ["bool", *INTEGERS] if op in ("sum", "product") else ORDERED)
    values = random_values(rng, shape, type, specials=pick(rng, [0, 0.002]))
    if op in ("any", "all"):
        return (
            op,
            np.where((rng.random(shape) < 0.01) == (op == "any"), values, 0).astype(values.dtype),
            type,
            "bool",
        )
    if op == "product" and type != "bool":
        values = values | 1
    return op, values, type, type if op in ("min", "max") else pick(rng, INTEGERS)


def dtype_of(values, out_type):
    return values.dtype if out_type in FLOATS else ops.STORED[out_type]


def test_exact_reductions(rng):
    shape = random_shape(rng, 100000, 0, 8 if rng.random() < 0.2 else 3)
    op, values, type, out_type = exact_case(rng, shape)
    axes, keep = random_axes(rng, shape), rng.random() < 0.5
    if op in ("min", "max") and not values.size:
        op, out_type = "any", "bool"
    expected = UFUNCS[op].reduce(values, axes, dtype_of(values, out_type), keepdims=keep)
    out = Placed(rng, out_type, np.shape(expected))
    ops.reduce(out, put(rng, values, type), op, axes)
    assert_equal(out, expected)


def test_float_sums(rng):
    shape, type = random_shape(rng, 100000), pick(rng, FLOATS + COMPLEX)
    values, axes = random_values(rng, shape, type), random_axes(rng, shape)
    out = Placed(rng, "f32" if "f8" in type else type, values.sum(axes).shape)
    ops.reduce(out, put(rng, values, type), "sum", axes)
    values = values.astype(np.clongdouble)
    assert_close(
        out, values.sum(axes), 4 * min(EPSILON[type], EPSILON["f32"]) * abs(values).sum(axes)
    )


@pytest.mark.parametrize("shape", [(1 << 21,), (1 << 17, 16)])
def test_long_sums_are_as_accurate_as_numpys(shape):
    """NumPy sums pairwise only along adjacent elements, which is the measure here for both."""
    for values in np.full(shape, 0.1, "f4"), np.random.default_rng(0).random(shape, "f4"):
        out, lines = Placed(None, "f32", shape[1:]), np.ascontiguousarray(values.T)
        ops.reduce(out, put(None, values), "sum", [0])
        exact = lines.sum(-1, "f8")
        assert_close(out, exact, np.max(abs(lines.sum(-1) - exact)))


def few_values(rng, shape, type):
    """With ties."""
    return rng.choice(
        random_values(rng, pick(rng, [2, 3000]), type, specials=pick(rng, [0, 0.01, 0.8])), shape
    )


def test_the_first_least_or_greatest(rng):
    shape = tuple(max(size, 1) for size in random_shape(rng, 100000))
    op, type, axes = pick(rng, ["argmin", "argmax"]), pick(rng, ORDERED), random_axes(rng, shape)
    values = np.asarray(few_values(rng, shape, type))
    moved = np.moveaxis(values, axes, range(-len(axes), 0))
    expected = getattr(np, op)(moved.reshape(*moved.shape[: len(shape) - len(axes)], -1), -1)
    out = Placed(rng, pick(rng, ["i32", "i64"]), expected.shape)
    ops.reduce(out, put(rng, values, type), op, axes)
    assert_equal(out, expected)


def test_a_custom_reduction(rng):
    shape = random_shape(rng, 50000)
    values, axes = random_values(rng, shape, "u16"), random_axes(rng, shape)
    expected = np.bitwise_xor.reduce(values, axes)
    out = Placed(rng, "u32", np.shape(expected))
    ops.reduce(
        out,
        put(rng, values),
        ("mixed(a, b)", "0", "uint mixed(uint x, uint y) { return x ^ y; }"),
        axes,
    )
    assert_equal(out, expected)


def test_complex_products():
    rng = np.random.default_rng(0)
    values, out = np.exp(1j * rng.random((3, 700))), Placed(rng, "c128", (3,))
    ops.reduce(out, put(rng, values), "product", [1])
    assert_close(out, values.prod(1), 1e-12)


def shifted(inclusive, axis, identity):
    first = np.full_like(np.take(inclusive, [0], axis), identity)
    return np.delete(np.concatenate([first, inclusive], axis), -1, axis)


def test_exact_scans(rng):
    shape = random_shape(rng, 100000, 1)
    op, values, type, out_type = exact_case(rng, shape)
    axis = rng.integers(-len(shape), len(shape))
    exclusive = values.size > 0 and op not in ("min", "max") and rng.random() < 0.5
    source = put(rng, values, type)
    out = source if type == out_type and rng.random() < 0.5 else Placed(rng, out_type, shape)
    ops.scan(out, source, op, axis, exclusive)
    expected = UFUNCS[op].accumulate(values, axis, dtype_of(values, out_type))
    assert_equal(out, shifted(expected, axis, UFUNCS[op].identity) if exclusive else expected)


@pytest.mark.parametrize(
    ("type", "op", "identity"),
    [("f8e4m3", "max", -448), ("f8e4m3", "min", 448), ("f16", "max", -np.inf), ("i8", "min", 127)],
)
def test_an_exclusive_extreme_starts_at_the_end_of_its_type(type, op, identity):
    rng = np.random.default_rng(0)
    out = Placed(rng, type, (2,))
    ops.scan(out, put(rng, rounded(np.array([3, 5]), type), type), op, 0, True)
    assert_equal(out, np.array([identity, 3]))


def test_float_scans(rng):
    shape, type = random_shape(rng, 100000, 1), pick(rng, ["bf16", "f16", "f32", "f64", *COMPLEX])
    values, axis, out = random_values(rng, shape, type), np.argmax(shape), Placed(rng, type, shape)
    ops.scan(out, put(rng, values, type), "sum", axis)
    values = values.astype(np.clongdouble)
    assert_close(
        out, values.cumsum(axis), 8 * min(EPSILON[type], EPSILON["f32"]) * abs(values).cumsum(axis)
    )


def test_a_scan_of_positions(rng):
    shape = tuple(max(size, 1) for size in random_shape(rng, 50000, 1, 2))
    type, exclusive = pick(rng, ORDERED), rng.random() < 0.5
    values, out = rounded(few_values(rng, shape, type), type), Placed(rng, "i64", shape)
    ops.scan(out, put(rng, values, type), "argmax", -1, exclusive)
    best = np.maximum.accumulate(values, -1)
    before = shifted(best, -1, 0)
    is_new = (best != before) & (before == before)
    expected = np.maximum.accumulate(np.where(is_new, np.arange(shape[-1]), 0), -1)
    assert_equal(out, shifted(expected, -1, -1) if exclusive else expected)


def test_a_scan_keeps_its_order(rng):
    """The last number that is not zero: an operator that does not commute."""
    shape = random_shape(rng, 100000, 1, 3)
    axis, out = np.argmax(shape), Placed(rng, "i32", shape)
    values = random_values(rng, shape, "i32") * (rng.random(shape) < pick(rng, [0.5, 0.002]))
    ops.scan(out, put(rng, values), ("b ? b : a", "0"), axis)
    last = np.maximum.accumulate(np.where(values, np.indices(shape)[axis], 0), axis)
    assert_equal(out, np.take_along_axis(values, last, axis))


def test_a_chained_scan_has_the_same_bits_when_its_groups_give_up():
    values = np.random.default_rng(0).normal(size=(2, 80000)).astype("f4")
    results = []
    for patience in 0, 1:
        tensor = put(None, values)
        with ops.tuned(chain_from=1, chain_unroll=2, chain_patience=patience, scan_group=64):
            ops.scan(tensor, tensor, "sum", 1)
        assert_close(tensor, values.cumsum(1, "f8"), 1e-3)
        results.append(tensor.stored().tobytes())
    assert results[0] == results[1]
