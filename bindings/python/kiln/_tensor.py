"""Tensors, and their element types."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native

if TYPE_CHECKING:
    from ._client import Client


def as_sizes(sizes: int | tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sizes) if isinstance(sizes, (tuple, list)) else (sizes,)


def type_of(dtype: DTypeLike) -> str:
    """Kiln's name for a NumPy type, such as f32."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        return "bf16"
    known = np.dtype(dtype)
    if known.kind not in "iuf" or known.itemsize > 8:
        raise TypeError(f"a tensor holds integers or floats of up to 64 bits, not {known}")
    return f"{known.kind}{known.itemsize * 8}"


def dtype_of(type_name: str) -> np.dtype[Any]:
    if type_name == "bf16":
        raise TypeError("NumPy has no bfloat16; share the tensor through DLPack")
    return np.dtype(f"{type_name[0]}{int(type_name[1:]) // 8}")


class Tensor:
    """Device memory with an element type, a shape, and strides that count elements."""

    def __init__(self, client: Client, handle: _native.Handle, read_only: bool = False) -> None:
        self._handle = handle
        self.client = client
        self.read_only = read_only
        self.type, self.shape, self.strides, self.is_packed = _native.tensor_describe(handle)

    def __repr__(self) -> str:
        return f"<kiln.Tensor {self.type}{list(self.shape)} on {self.client.device.selector}>"

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self.type)

    def numpy(self) -> NDArray[Any]:
        """Waits for the work that writes the tensor, and gives a copy."""
        array = np.empty(self.shape, self.dtype)
        _native.tensor_read(self.client._handle, self._handle, array)
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("reading a tensor copies it; share it with numpy.from_dlpack")
        return np.asarray(self.numpy(), dtype)

    def write(self, data: ArrayLike) -> None:
        """Copies in data of the tensor's shape and type."""
        if self.read_only:
            raise ValueError("the tensor is read-only")
        array = np.asarray(data)
        # Python's numbers have no width, so they may take the tensor's, but floats stay floats.
        kinds = "biuf" if self.type[0] == "f" else "biu"
        if not hasattr(data, "dtype") and (array.dtype.kind in kinds or array.size == 0):
            array = np.asarray(data, self.dtype)
        if array.shape != self.shape or type_of(array.dtype) != self.type:
            raise ValueError(f"cannot write {array.dtype}{list(array.shape)} to {self}")
        packed = np.ascontiguousarray(array, self.dtype)
        _native.tensor_write(self.client._handle, self._handle, packed)

    def __getitem__(self, index: slice | tuple[slice, ...]) -> Tensor:
        """A view, from one slice for each of the first axes."""
        parts = index if isinstance(index, tuple) else (index,)
        if len(parts) > len(self.shape):
            raise IndexError(f"{self} has no axis {len(self.shape)}")
        handle = self._handle
        for axis, part in enumerate(parts):
            if not isinstance(part, slice) or (part.step or 1) < 0:
                raise TypeError(f"a tensor takes slices with a positive step, not {part!r}")
            chosen = range(self.shape[axis])[part]
            handle = _native.tensor_slice(handle, (axis, chosen.start, len(chosen), chosen.step))
        return Tensor(self.client, handle, self.read_only)

    def transpose(self, axis: int = 0, other_axis: int = 1) -> Tensor:
        """A view with two axes swapped."""
        axes = range(len(self.shape))
        if not all(-len(axes) <= each < len(axes) for each in (axis, other_axis)):
            raise IndexError(f"{self} has no axes {axis} and {other_axis}")
        handle = _native.tensor_transpose(self._handle, axes[axis], axes[other_axis])
        return Tensor(self.client, handle, self.read_only)

    def storage(self) -> Tensor:
        """A flat view from the first element to the last, for a kernel that takes the strides."""
        return Tensor(self.client, _native.tensor_storage(self._handle), self.read_only)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.client._dlpack_device()

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Waits for the tensor's work, so it is ready on any stream, and raises its failure."""
        device = self.__dlpack_device__()
        versioned = max_version is not None and max_version[0] >= 1
        if copy or (dl_device is not None and tuple(dl_device) != device):
            raise BufferError("Kiln shares a tensor only in place; copy it with Tensor.numpy")
        if self.read_only and not versioned:
            raise BufferError("a read-only tensor needs DLPack 1.0")
        client = self.client._handle
        return _native.dlpack_export(client, self._handle, device, versioned, self.read_only)
