"""Turns what a caller passes for a kernel's parameters into what `_native.launch` takes."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._tensor import Tensor, dtype_of

if TYPE_CHECKING:
    from ._client import Client


@dataclass(frozen=True, slots=True)
class Parameter:
    """The type is that of the value, or of what the pointer points to."""

    name: str
    type_name: str
    kind: Literal["value", "buffer", "local"]
    type: str  # of one lane, such as f32; "other" for a struct or void
    lanes: int
    bytes: int
    is_const: bool


@dataclass(frozen=True)
class Local:
    """The argument for a __local pointer: room for `count` of what it points to."""

    count: int


class Misfit(Exception):
    """An argument is of the right kind, but its parameter cannot hold it."""


def _check_records(parameter: Parameter, dtype: np.dtype[Any]) -> None:
    if parameter.type != "other" or dtype.kind != "V":
        raise TypeError(f"it cannot take {dtype}")
    if dtype.hasobject or not dtype.isnative:
        raise TypeError(f"{dtype} has objects or big-endian fields")
    if parameter.bytes not in (1, dtype.itemsize):
        raise TypeError(
            f"it has {parameter.bytes} bytes, padding included, but a record {dtype.itemsize}"
        )


def _number(parameter: Parameter, value: Any) -> int | float:
    if isinstance(value, (np.ndarray, np.bool_)) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Integral):
        if not -(2**63) <= int(value) < 2**64:
            raise Misfit(value)
        return int(value)
    if isinstance(value, Real) and parameter.type[0] == "f":
        return float(value)
    raise TypeError(f"it cannot take {value!r}")


def _vector(parameter: Parameter, value: Any) -> bytes:
    is_sequence = isinstance(value, (tuple, list)) or np.ndim(value) > 0
    lanes = value if is_sequence else [value] * parameter.lanes
    if len(lanes) != parameter.lanes:
        raise TypeError(f"it takes {parameter.lanes} numbers, not {len(lanes)}")
    numbers = [_number(parameter, lane) for lane in lanes]
    letter = dtype_of(parameter.type).char.replace("l", "q").replace("L", "Q")
    try:
        return struct.pack(f"<{len(numbers)}{letter}", *numbers).ljust(parameter.bytes, b"\0")
    except (struct.error, OverflowError):
        raise Misfit(value) from None


def _struct(parameter: Parameter, value: Any) -> bytes:
    if isinstance(value, (np.ndarray, np.void)):
        _check_records(parameter, value.dtype)
        return value.tobytes()
    if not isinstance(value, bytes):
        raise TypeError(f"it takes a NumPy record or bytes, not {value!r}")
    return value


def to_value(parameter: Parameter, value: Any) -> int | float | bytes:
    if parameter.lanes > 1:
        return _vector(parameter, value)
    # The usual cases come first, since the general tests take as long as a launch.
    if type(value) is float and parameter.type[0] == "f":
        return value
    if parameter.type == "other":
        return _struct(parameter, value)
    if type(value) is int and value.bit_length() < 64:
        return value
    return _number(parameter, value)


def to_local(parameter: Parameter, value: Any) -> tuple[int]:
    if not isinstance(value, Local) or not isinstance(value.count, Integral):
        raise TypeError(f"it takes kiln.Local(count), not {value!r}")
    size = int(value.count) * parameter.bytes
    if not 0 <= size < 2**64:
        raise Misfit(value)
    return (size,)


def to_buffer(parameter: Parameter, tensor: Any) -> object:
    if tensor is None:
        return None
    if not isinstance(tensor, Tensor):
        raise TypeError(f"it takes a tensor or an array, not {type(tensor).__name__}")
    if parameter.type == "other":
        if tensor.type != "u8" and parameter.bytes > 1:
            raise TypeError(f"it takes records or their uint8 bytes, but got {tensor.type}")
    elif tensor.type != parameter.type and (tensor.type, parameter.type) != ("bf16", "u16"):
        raise TypeError(f"it points to {parameter.type}, but got {tensor.type}")
    if parameter.lanes == 3 and tensor.shape and tensor.shape[-1] % 4:
        raise TypeError(f"each takes the room of four, so pad the last axis of {tensor}")
    if not tensor.is_packed:
        raise TypeError("the tensor is not packed; copy it, or pass .storage()")
    if tensor.read_only and not parameter.is_const:
        raise TypeError("the data is read-only, so it must point to const")
    return tensor._handle


class Guests:
    """The buffers of one launch that are not Kiln's own tensors."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._arrays: list[tuple[NDArray[Any], Tensor, bool]] = []

    def take(self, parameter: Parameter, argument: Any) -> Tensor:
        if not isinstance(argument, np.ndarray):
            return self._client.from_dlpack(argument)
        written, data = not parameter.is_const, argument
        if argument.dtype.kind == "V":
            _check_records(parameter, argument.dtype)
            data = np.ascontiguousarray(argument).reshape(-1).view(np.uint8)
        tensor = None
        for array, copy, was_written in self._arrays:
            if array is argument:
                tensor = copy
            elif (written or was_written) and np.shares_memory(array, argument):
                raise ValueError("two arrays overlap; make a tensor, and pass slices of that")
        tensor = tensor or self._client.tensor(data)
        tensor.read_only = not argument.flags.writeable
        self._arrays.append((argument, tensor, written))
        return tensor

    def give_back(self) -> None:
        self._client.sync()
        for array, tensor, written in self._arrays:
            if written and array.dtype.kind == "V":
                array[...] = tensor.numpy().view(array.dtype).reshape(array.shape)
            elif written:
                array[...] = tensor.numpy()
