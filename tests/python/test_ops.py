"""kiln.ops and kiln.array.random pass on what they are given. tests/ops covers the kernels."""

import kiln.array as xp
import numpy as np
import pytest
from kiln import ops

VALUES = np.random.default_rng(5).normal(size=(2, 4, 5, 8)).astype(np.float32)


def close(ours, expected):
    np.testing.assert_allclose(ours.numpy(), expected, rtol=2e-5, atol=2e-6)


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def test_elementwise():
    x = xp.asarray(VALUES)
    result = ops.elementwise(
        "twice(a * x) + i",
        functions="float twice(float x) { return 2 * x; }",
        a=0.5,
        x=x,
        i=ops.Index(-1),
    )
    assert result.dtype == xp.float32
    close(result, VALUES + np.arange(8))
    assert ops.elementwise("x * k", x=xp.ones(1, dtype=xp.float64), k=0.1).item() == 0.1
    small = xp.asarray([2.0**-100], dtype=xp.float32)
    assert ops.elementwise("x * k", x=small, k=2.0**160).item() == 2.0**60
    with pytest.raises(TypeError, match="not str"):
        ops.elementwise("x + y", x=x, y="1")


def test_folds_orders_and_indices():
    x = xp.asarray([5, 1, 4, 1])
    assert ops.reduce(x, ops.Operator("a ^ b", "0")) == 1
    assert ops.scan(x, "sum", exclusive=True).tolist() == [0, 5, 6, 10]
    assert [each.tolist() for each in ops.top_k(x, 2)] == [[5, 4], [0, 2]]
    counts = ops.scatter(xp.zeros(6, dtype=x.dtype), xp.asarray(1), x, op="sum")
    assert counts.tolist() == [0, 2, 0, 0, 1, 1]
    assert ops.compact(first := xp.empty(1, dtype=x.dtype), x, x > 1) == 2 and first == 5
    assert ops.expand(x, xp.asarray([7, 8]), x == 1).tolist() == [5, 7, 4, 8]
    with pytest.raises(ValueError, match="'total' is none of sum, product"):
        ops.reduce(x, "total")


def test_layers():
    x, (weight, bias) = xp.asarray(VALUES), VALUES[0, 0, :2]
    close(ops.softmax(x, axis=1), softmax(VALUES, 1))
    squares = (VALUES**2).mean(-1, keepdims=True)
    close(ops.rms_norm(x, x[0, 0, 0], 0.5), VALUES / np.sqrt(squares + 0.5) * weight)
    normal = (VALUES - VALUES.mean(-1, keepdims=True)) / VALUES.std(-1, keepdims=True)
    close(ops.layer_norm(x, x[0, 0, 0], x[0, 0, 1], 0), normal * weight + bias)
    product = ops.matmul(x, x.mT, bias=x[0, 0, :, 0], activation="relu")
    close(product, np.maximum(VALUES @ VALUES.mT + VALUES[0, 0, :, 0], 0))


def test_attention():
    x, keys = xp.asarray(VALUES), VALUES[:, :1, :3]
    scores = np.where(np.tri(5), VALUES @ VALUES.mT / 8**0.5, -np.inf)
    close(ops.attention(x, x, x, causal=True), softmax(scores) @ VALUES)
    for scale in (0.25, 0):
        ours = ops.attention(x, x[:, :1], x[:, :1], scale=scale, length=xp.asarray(3))
        close(ours, softmax(VALUES @ keys.mT * scale) @ keys)


def test_a_seed_repeats_and_a_graph_does_not(gpu):
    rng, again = (xp.random.default_rng(3, device=gpu) for _ in range(2))
    with gpu.record() as graph:
        x = rng.random(8)
    for _ in range(2):
        before = x.tolist()
        graph.run()
        assert before != x.tolist() == again.random(8).tolist()
    xp.random.seed(3)
    xp.random.rand(8)
    assert xp.random.rand(8).tolist() == x.tolist()


def test_distributions():
    rng = xp.random.default_rng(1)
    x = rng.normal(xp.asarray([0.0, 5.0]), 2, (4000, 2))
    assert (abs(x.mean(0) - [0, 5]) < 0.15).all() and (abs(x.std(0) - 2) < 0.1).all()
    x = rng.uniform(-3, 0, 1000, xp.float32)
    assert -3 <= x.min() < -2.9 and -0.1 < x.max() < 0
    x = rng.uniform(*np.int8([[-100], [100]]), 1000)
    assert -100 <= x.min() < -95 and 95 < x.max() < 100
    assert xp.unique_values(rng.integers(-2, 2, 200)).tolist() == [-2, -1, 0, 1]
    assert not rng.integers(1, size=9).any()
    order = rng.permutation(50).tolist()
    assert order != sorted(order) == list(range(50))
    weights = xp.asarray([0.25, 0, 0.75])
    values, counts = xp.unique_counts(rng.choice(3, 2000, p=weights))
    assert values.tolist() == [0, 2] and 430 < counts[0] < 570
    assert sorted(rng.choice(3, 2, replace=False, p=weights).tolist()) == [0, 2]
    with pytest.raises(ValueError, match="uint8 cannot hold 0 to 299"):
        rng.integers(300, dtype=xp.uint8)
