"""Devices, clients and profiling."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._program import Program
from ._tensor import Tensor, as_sizes, type_of

Checks = Literal["report", "contain", "off"]
_CHECKS = (None, "report", "contain", "off")
_DLPACK_CPU, _DLPACK_CUDA = 1, 2


class Device(NamedTuple):
    selector: str
    backend: str
    number: int
    name: str
    kind: str
    memory_bytes: int


def devices(selector: str | None = "all") -> list[Device]:
    """The devices that a selector allows, best first. None means KILN_BACKEND."""
    return [Device(*device) for device in _native.devices(selector)]


class Profile:
    """Times the work of a `with` block by the device's clock."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __enter__(self) -> Self:
        self._handle = _native.profile_start(self._client._handle)
        return self

    def __exit__(self, *exception: object) -> None:
        _native.profile_end(self._handle)

    @property
    def seconds(self) -> float:
        """Waits for the block's work."""
        return _native.profile_elapsed(self._handle) / 1e9


class Client:
    """A device and one in-order stream. With no selector: KILN_BACKEND, else the best device."""

    def __init__(self, selector: str | None = None) -> None:
        self._handle = _native.client_open(selector)
        self.device = Device(*_native.client_device(self._handle))

    def __repr__(self) -> str:
        return f"<kiln.Client on {self.device.selector} ({self.device.name})>"

    def new_stream(self) -> Client:
        """A client on the same device with a stream of its own."""
        other = Client(self.device.selector)
        other._handle = _native.client_new_stream(self._handle)
        return other

    def compile(
        self,
        source: str | os.PathLike[str],
        options: str | None = None,
        *,
        checks: Checks | None = None,
    ) -> Program:
        """Compiles OpenCL C: a string is the source itself, and a Path names a file."""
        if checks not in _CHECKS:
            raise ValueError(f"checks is {checks!r}; the choices are report, contain, off")
        path = None if isinstance(source, str) else os.fspath(source)
        text = source if isinstance(source, str) else Path(source).read_bytes()
        handle = _native.program_create(self._handle, text, path, options, _CHECKS.index(checks))
        return Program(self, handle)

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> Tensor:
        """A tensor with undefined contents. The type may also be "bfloat16"."""
        return Tensor(self, _native.tensor_create(self._handle, type_of(dtype), as_sizes(shape)))

    def tensor(self, data: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        """A tensor with a copy of the data."""
        array = np.asarray(data, dtype)
        tensor = self.empty(array.shape, array.dtype)
        tensor.write(array)
        return tensor

    def from_dlpack(self, other: Any) -> Tensor:
        """Shares another library's tensor. This client's work follows that library's so far."""
        device = self._dlpack_device()
        if tuple(other.__dlpack_device__()) != device:
            raise BufferError(
                f"the tensor is on DLPack device {other.__dlpack_device__()}, "
                f"but {self.device.selector} is {device}; copy it with Client.tensor"
            )
        stream = _native.client_native_stream(self._handle) if device[0] == _DLPACK_CUDA else None
        try:
            capsule = other.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # the protocol's way to tell a producer from before DLPack 1.0
            capsule = other.__dlpack__(stream=stream)
        return Tensor(self, *_native.dlpack_import(self._handle, capsule))

    def sync(self) -> None:
        """Waits for the stream's work, and raises its failure, if any."""
        _native.client_sync(self._handle)

    def clear_error(self) -> None:
        """Forgets the stream's late failure."""
        _native.client_clear_error(self._handle)

    def profile(self) -> Profile:
        return Profile(self)

    def memory_usage(self) -> dict[str, int]:
        return _native.memory_usage(self._handle)

    def _dlpack_device(self) -> tuple[int, int]:
        if self.device.backend == "cpu":
            return _DLPACK_CPU, 0
        if self.device.backend == "cuda":
            return _DLPACK_CUDA, self.device.number
        raise BufferError(f"DLPack needs the cpu or cuda backend, not {self.device.backend}")
