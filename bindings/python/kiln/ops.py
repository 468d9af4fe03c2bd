"""libkiln-ops: operations on tensors of any strides, for every backend.

Each is queued on the client of its first tensor, or recorded there, and none waits. It makes its
result, unless it is given `out`; then it runs on that one's client, and converts to its type.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._promotion import NARROW, NUMBERS, common_type, kind_of, name_operand, on_device
from ._shapes import Axes, Shape, axes_of, axis_of, broadcast_shapes, replaced
from ._types import type_of

if TYPE_CHECKING:
    from ._tensor import Tensor

__all__ = [
    "Index",
    "Operator",
    "argsort",
    "attention",
    "compact",
    "elementwise",
    "expand",
    "gather",
    "layer_norm",
    "matmul",
    "random",
    "reduce",
    "rms_norm",
    "scan",
    "scatter",
    "search",
    "softmax",
    "sort",
    "top_k",
]

OperatorName = Literal["sum", "product", "min", "max", "argmin", "argmax", "any", "all"]
Activation = Literal["relu", "gelu", "gelu_tanh", "silu"]
# In the order of their numbers in <kiln/ops.h>.
_OPERATORS = (None, "sum", "product", "min", "max", "argmin", "argmax", "any", "all")
_ACTIVATIONS = (None, "relu", "gelu", "gelu_tanh", "silu")
_DISTRIBUTIONS = ("uniform", "normal", "integers")


@dataclass(frozen=True)
class Index:
    """An operand of `elementwise`: the result's index along an axis, as a long."""

    axis: int


_F32_MAX = float(np.finfo(np.float32).max)
_OPERAND_TYPES = (_native.Tensor, int, float, complex, np.generic, Index)


@dataclass(frozen=True)
class Operator:
    """Your own way to combine `a` and `b`, in the kernel language: Operator("a | b", "0").

    It must be associative, and for `reduce` commutative too. `functions` is source that it calls.
    """

    combine: str
    identity: str
    functions: str | None = None


def _number_of(name: Any, choices: tuple[str | None, ...]) -> int:
    if name not in choices:
        raise ValueError(f"{name!r} is none of {', '.join(filter(None, choices))}")
    return choices.index(name)


def _result(
    out: Tensor | None, like: Tensor, shape: Shape, name: str, dtype: DTypeLike | None = None
) -> Tensor:
    if out is not None:
        return out
    return _native.tensor_create(like.client, name if dtype is None else type_of(dtype), shape)


def _operand(value: Any, out: Tensor, is_wide: bool) -> Any:
    if isinstance(value, _native.Tensor):
        return value
    if isinstance(value, Index):
        return value.axis
    name = name_operand(value)
    if isinstance(value, np.generic):
        return "f32" if name in NARROW else name, value.item()
    if name == "int" and -(2**31) <= int(value.real) < 2**31 and not is_wide:
        return "i32", value
    is_wide = is_wide or any(_F32_MAX < abs(part) < math.inf for part in (value.real, value.imag))
    narrower = {} if is_wide else {"float": "f32", "complex": "c64"}
    return narrower.get(name) or on_device(NUMBERS[name], out.client), value


def elementwise(
    expression: str,
    /,
    *,
    out: Tensor | None = None,
    dtype: DTypeLike | None = None,
    functions: str | None = None,
    **operands: Any,
) -> Tensor:
    """One kernel for an expression in the kernel language: elementwise("a * x", a=2.0, x=x).

    An operand is a tensor, which broadcasts, a number or an `Index`. Python's numbers get 32 bits,
    unless they need more, or a tensor has them. The result has the operands' common type, or
    `dtype`. `functions` is source that the expression calls. `out` may be one of the operands.
    """
    for name, value in operands.items():
        if not isinstance(value, _OPERAND_TYPES):
            raise TypeError(f"{name} is a tensor, a number or an Index, not {type(value).__name__}")
    tensors: list[Any] = [each for each in operands.values() if isinstance(each, _native.Tensor)]
    if out is None:
        if not tensors:
            raise TypeError("elementwise needs a tensor among its operands, or out=")
        values = (each for each in operands.values() if not isinstance(each, Index))
        shape = broadcast_shapes(*(tensor.shape for tensor in tensors))
        out = _result(None, tensors[0], shape, common_type(tensors[0].client, *values), dtype)
    is_wide = any(tensor.type in ("i64", "u64", "f64", "c128") for tensor in (out, *tensors))
    packed = {name: _operand(value, out, is_wide) for name, value in operands.items()}
    _native.map(out, expression, packed, functions)
    return out


def _fold(op: OperatorName | Operator, x: Tensor) -> tuple[Any, str]:
    """The operator as the binding takes it, and the type of its result."""
    if isinstance(op, Operator):
        return (op.combine, op.identity, op.functions), x.type
    name = x.type
    if op in ("sum", "product"):
        name = {"b": "i64", "i": "i64", "u": "u64"}.get(kind_of(name), name)
    elif op not in ("min", "max"):
        name = "bool" if op in ("any", "all") else "i64"
    return _number_of(op or "", _OPERATORS), name


def reduce(
    x: Tensor,
    op: OperatorName | Operator,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Combines the elements along the axes. Sums and products of integers get 64 bits."""
    axes = axes_of(axis, x.ndim)
    shape = [
        1 if i in axes else size for i, size in enumerate(x.shape) if keepdims or i not in axes
    ]
    operator, name = _fold(op, x)
    out = _result(out, x, tuple(shape), name, dtype)
    _native.reduce(out, x, operator, sum([1 << each for each in axes]))
    return out


def scan(
    x: Tensor,
    op: OperatorName | Operator,
    axis: int = -1,
    *,
    exclusive: bool = False,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Each element combined with all before it on the axis; if `exclusive`, only those."""
    operator, name = _fold(op, x)
    out = _result(out, x, x.shape, name, dtype)
    _native.scan(out, x, operator, axis, exclusive)
    return out


def sort(
    x: Tensor, axis: int = -1, *, descending: bool = False, out: Tensor | None = None
) -> Tensor:
    """A stable sort, in which NaN is the greatest. `out` may be `x`."""
    out = _result(out, x, x.shape, x.type)
    _native.sort(out, None, x, axis, descending)
    return out


def argsort(
    x: Tensor, axis: int = -1, *, descending: bool = False, out: Tensor | None = None
) -> Tensor:
    """Where on the axis each element of `sort` comes from."""
    out = _result(out, x, x.shape, "i64")
    _native.sort(None, out, x, axis, descending)
    return out


def top_k(x: Tensor, k: int, axis: int = -1, *, largest: bool = True) -> tuple[Tensor, Tensor]:
    """The k largest or smallest along the axis, in order, and their indices."""
    shape = replaced(x.shape, axis_of(axis, x.ndim), k)
    values, indices = _result(None, x, shape, x.type), _result(None, x, shape, "i64")
    _native.sort(values, indices, x, axis, largest)
    return values, indices


def search(
    keys: Tensor, values: Tensor, *, after_equal: bool = False, out: Tensor | None = None
) -> Tensor:
    """Where each value would go into the keys, which rise along their last axis."""
    out = _result(out, keys, values.shape, "i64")
    _native.search(out, keys, values, after_equal)
    return out


def gather(
    x: Tensor, indices: Tensor, axis: int = 0, *, along: bool = False, out: Tensor | None = None
) -> Tensor:
    """NumPy's `take`, or with `along` its `take_along_axis`. A bad index fails the stream."""
    axis = axis_of(axis, x.ndim)
    shape = replaced(x.shape, axis, *indices.shape)
    if along:
        shape = broadcast_shapes(replaced(x.shape, axis, 1), indices.shape)
    out = _result(out, x, shape, x.type)
    _native.gather(out, x, indices, axis, along)
    return out


def scatter(
    out: Tensor,
    values: Tensor,
    indices: Tensor,
    axis: int = 0,
    *,
    along: bool = False,
    op: Literal["sum", "product", "min", "max"] | None = None,
    unique: bool = False,
) -> Tensor:
    """The reverse of `gather`. Of equal indices the last wins, unless `op` combines them all.

    `unique` promises that no index comes twice, which saves a sort.
    """
    operator = _number_of(op, _OPERATORS[:5])
    _native.scatter(out, values, indices, axis, int(along), operator, int(unique))
    return out


def compact(out: Tensor, x: Tensor | None, mask: Tensor) -> Tensor:
    """Puts `x[mask]`, or for None the mask's flat places, at the start of `out`.

    Gives how many were chosen, as a tensor, even if not all of them fit.
    """
    count = _result(None, out, (), "i64")
    _native.compact(out, x, mask, count)
    return count


def expand(out: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """`out[mask] = values`. Running out of values fails the stream, unless there is only one."""
    _native.expand(out, values, mask)
    return out


def random(
    out: Tensor,
    distribution: Literal["uniform", "normal", "integers"],
    parameters: tuple[Any, Any],
    *,
    seed: int,
    stream: int = 0,
    stream_offset: Tensor | None = None,
) -> Tensor:
    """Fills `out` with numbers that depend on the seed and the stream, but not on the device.

    The parameters are (low, high), (mean, deviation) or (least, most). `stream_offset` is one
    integer that is added to `stream` on the device. `kiln.array.random` keeps the streams for you.
    """
    number = _number_of(distribution, _DISTRIBUTIONS)
    if distribution == "integers" and kind_of(out.type) in "iub":
        bits = 1 if out.type == "bool" else 8 * out.itemsize
        least = -(2 ** (bits - 1)) if kind_of(out.type) == "i" else 0
        if not all(least <= end < least + 2**bits for end in parameters):
            raise ValueError(f"{out.dtype} cannot hold {parameters[0]} to {parameters[1]}")
    pairs = [parameters if each == distribution else (0, 0) for each in _DISTRIBUTIONS]
    _native.random(out, number, seed, stream, stream_offset, *pairs)
    return out


def matmul(
    a: Tensor,
    b: Tensor,
    *,
    bias: Tensor | None = None,
    activation: Activation | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """activation(a @ b + bias), as one kernel. The types may differ, and `bias` may be `out`."""
    if out is None:
        batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
        shape = (*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ()))
        out = _result(None, a, shape, common_type(a.client, a, b), dtype)
    _native.matmul(out, a, b, bias, _number_of(activation, _ACTIVATIONS))
    return out


def softmax(x: Tensor, axis: int = -1, *, out: Tensor | None = None) -> Tensor:
    """exp(x) over its sum along the axis, without overflow. `out` may be `x`."""
    out = _result(out, x, x.shape, x.type)
    _native.softmax(out, x, axis)
    return out


def rms_norm(
    x: Tensor, weight: Tensor | None = None, eps: float = 1e-5, *, out: Tensor | None = None
) -> Tensor:
    """x / sqrt(mean(x * x) + eps) * weight, along the last axis. `out` may be `x`."""
    out = _result(out, x, x.shape, x.type)
    _native.rms_norm(out, x, weight, eps)
    return out


def layer_norm(
    x: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`rms_norm` of x - mean(x), plus the bias."""
    out = _result(out, x, x.shape, x.type)
    _native.layer_norm(out, x, weight, bias, eps)
    return out


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    causal: bool = False,
    scale: float | None = None,
    length: Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """softmax(q k' * scale) v, for tensors of (batch, heads, length, size).

    `k` and `v` may have fewer heads than `q`. With `causal`, the queries are the sequence's last.
    `scale` defaults to 1 / sqrt(size). `length` holds how many keys are in use, for all of the
    batch or for each; it is read on the device, so one graph serves a growing cache.
    """
    if scale == 0:  # which the library would take for the default
        q, scale = elementwise("0 * q", q=q), None
    out = _result(out, q, (*q.shape[:-1], *v.shape[-1:]), q.type)
    _native.attention(out, q, k, v, causal, scale or 0.0, length)
    return out
