"""Devices, clients and profiling."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._program import Program
from ._tensor import Tensor, as_sizes, type_of

Checks = Literal["report", "contain", "off"]
_CHECKS = (None, "report", "contain", "off")
_DLPACK_CPU, _DLPACK_CUDA = 1, 2


@dataclass(frozen=True)
class Device:
    """The fields have the names and meanings that `kiln devices --json` gives them."""

    selector: str
    backend: str
    index: int
    name: str
    vendor: str
    driver: str
    chip: str
    kind: str
    features: tuple[str, ...]
    memory_bytes: int
    max_buffer_bytes: int
    compute_units: int
    subgroup_size: int
    max_group_items: int
    max_group_size: tuple[int, int, int]
    max_local_bytes: int


def devices(selector: str | None = "all") -> list[Device]:
    """The devices that a selector allows, best first. None means KILN_BACKEND."""
    return [Device(*device) for device in _native.devices(selector)]


class Profile:
    """Times the work of a `with` block by the device's clock."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._handle: _native.Handle | None = None

    def __enter__(self) -> Self:
        self._handle = _native.profile_start(self._client._handle)
        return self

    def __exit__(self, *exception: object) -> None:
        _native.profile_end(self._started())

    def _started(self) -> _native.Handle:
        if self._handle is None:
            raise RuntimeError("the profile has timed nothing; use it in a `with` statement")
        return self._handle

    @property
    def seconds(self) -> float:
        """Waits for the block's work."""
        return _native.profile_elapsed(self._started()) / 1e9


class Client:
    """A device and one in-order stream. With no selector: KILN_BACKEND, else the best device."""

    def __init__(self, selector: str | None = None) -> None:
        self._handle = _native.client_open(selector)
        self.device = Device(*_native.client_device(self._handle))

    def __repr__(self) -> str:
        return f"<kiln.Client on {self.device.selector} ({self.device.name})>"

    def new_stream(self) -> Client:
        """A client on the same device with a stream of its own."""
        other = copy.copy(self)
        other._handle = _native.client_new_stream(self._handle)
        return other

    def compile(
        self,
        source: str | bytes | os.PathLike[str],
        options: str | None = None,
        *,
        checks: Checks | None = None,
    ) -> Program:
        """Compiles OpenCL C: text or bytes are the source itself, and a Path names a file."""
        if checks not in _CHECKS:
            raise ValueError(f"checks is {checks!r}; the choices are report, contain, off")
        if not isinstance(options, str | None):
            raise TypeError(f"the options are one string, such as '-DN=4 -w', not {options!r}")
        path = None
        if isinstance(source, os.PathLike):
            path, source = os.fsencode(source), Path(source).read_bytes()
        handle = _native.program_create(self._handle, source, path, options, _CHECKS.index(checks))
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
        if not hasattr(other, "__dlpack__"):
            raise TypeError(f"{type(other).__name__} has no DLPack; copy it with Client.tensor")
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

    def flush(self) -> None:
        """Starts the queued work."""
        _native.client_flush(self._handle)

    def sync(self) -> None:
        """Waits for the stream's work, and raises its failure, if any."""
        _native.client_sync(self._handle)

    def clear_error(self) -> None:
        """Forgets the stream's late failure."""
        _native.client_clear_error(self._handle)

    def profile(self) -> Profile:
        """For a `with` statement, whose work it times."""
        return Profile(self)

    def memory_usage(self) -> dict[str, int]:
        """The fields of kiln_memory_stats."""
        return _native.memory_usage(self._handle)

    def memory_cleanup(self) -> None:
        """Gives every unused page back to the driver."""
        _native.memory_cleanup(self._handle)

    def _dlpack_device(self) -> tuple[int, int]:
        if self.device.backend == "cpu":
            return _DLPACK_CPU, 0
        if self.device.backend == "cuda":
            return _DLPACK_CUDA, self.device.index
        raise BufferError(f"DLPack needs the cpu or cuda backend, not {self.device.backend}")
