"""Programs, kernels and launches."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._tensor import Tensor, as_sizes, dtype_of

if TYPE_CHECKING:
    from ._client import Client


class Parameter(NamedTuple):
    name: str
    type_name: str
    kind: str  # value, buffer or local
    type: str  # of one lane, such as f32; "other" for a struct or void
    lanes: int
    bytes: int
    is_const: bool


@dataclass(frozen=True)
class Local:
    """The argument for a __local pointer: room for `count` of what it points to."""

    count: int


class Program:
    """Gives its kernels by name, as `program.saxpy` or `program["saxpy"]`."""

    def __init__(self, client: Client, handle: _native.Handle) -> None:
        self._client = client
        self._handle = handle
        self._kernels: dict[str, Kernel] = {}
        self.kernel_names, warnings = _native.program_describe(handle)
        self.warnings = warnings.decode(errors="replace")

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            handle = _native.program_kernel(self._handle, name)
            self._kernels[name] = Kernel(self._client, handle, name)
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        names = vars(self).get("kernel_names", ())
        if name not in names:
            raise AttributeError(f"the program has no kernel {name}; it has {', '.join(names)}")
        return self[name]


class _Guests:
    """The arguments of one launch that are not Kiln's own tensors."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.arrays: list[tuple[NDArray[Any], Tensor, bool]] = []

    def take(self, argument: Any, written: bool) -> Tensor:
        if not isinstance(argument, np.ndarray):
            return self.client.from_dlpack(argument)
        tensor = None
        for array, copy, was_written in self.arrays:
            if array is argument:
                tensor = copy
            elif (written or was_written) and np.shares_memory(array, argument):
                raise ValueError("two arrays overlap; make a tensor, and pass slices of that")
        tensor = tensor or self.client.tensor(argument)
        tensor.read_only = not argument.flags.writeable
        self.arrays.append((argument, tensor, written))
        return tensor

    def give_back(self) -> None:
        self.client.sync()
        for array, tensor, written in self.arrays:
            if written:
                array[...] = tensor.numpy()


class Kernel:
    def __init__(self, client: Client, handle: _native.Handle, name: str) -> None:
        self._client = client
        self._handle = handle
        self.name = name
        self.parameters = tuple(Parameter(*item) for item in _native.kernel_parameters(handle))

    def __call__(
        self,
        grid: int | tuple[int, ...],
        *arguments: Any,
        local: int | tuple[int, ...] = (),
        client: Client | None = None,
    ) -> None:
        """Launches `grid` work-items.

        With tensors the call is asynchronous. With NumPy arrays, or other libraries' tensors, it
        waits, and they then hold what the kernel wrote.
        """
        client = client or self._client
        if len(arguments) != len(self.parameters):
            raise TypeError(
                f"kernel {self.name} takes {len(self.parameters)} arguments, "
                f"but got {len(arguments)}"
            )
        guests = None
        native = []
        for parameter, argument in zip(self.parameters, arguments, strict=False):
            if parameter.kind != "buffer":
                native.append(self._value(parameter, argument))
                continue
            if not isinstance(argument, Tensor) and hasattr(argument, "__dlpack__"):
                guests = guests or _Guests(client)
                argument = guests.take(argument, not parameter.is_const)
            native.append(self._buffer(parameter, argument))
        _native.launch(client._handle, self._handle, as_sizes(grid), as_sizes(local), native)
        if guests:
            guests.give_back()

    def _refuse(self, parameter: Parameter, reason: str) -> TypeError:
        return TypeError(f"kernel {self.name}, {parameter.name} ({parameter.type_name}): {reason}")

    def _buffer(self, parameter: Parameter, tensor: Any) -> object:
        if tensor is None:
            return None
        if not isinstance(tensor, Tensor):
            raise self._refuse(parameter, f"it takes a tensor or an array, not {type(tensor)}")
        is_bits = (tensor.type, parameter.type) == ("bf16", "u16")
        if tensor.type != parameter.type and parameter.type != "other" and not is_bits:
            raise self._refuse(parameter, f"it points to {parameter.type}, but got {tensor.type}")
        if not tensor.is_packed:
            raise self._refuse(parameter, "the tensor is not packed; copy it, or pass .storage()")
        if tensor.read_only and not parameter.is_const:
            raise self._refuse(parameter, "the data is read-only, so it must point to const")
        return tensor._handle

    def _value(self, parameter: Parameter, value: Any) -> object:
        if isinstance(value, (int, float, bytes)):
            return value
        if isinstance(value, Local):
            return (value.count * parameter.bytes,)
        if isinstance(value, np.number):
            return value.item()
        if parameter.type == "other" and isinstance(value, (np.ndarray, np.void)):
            return value.tobytes()
        if parameter.lanes == 1 or np.shape(value) != (parameter.lanes,):
            raise self._refuse(parameter, f"it cannot take {value!r}")
        lanes = np.asarray(value).astype(dtype_of(parameter.type))
        if lanes.dtype.kind != "f" and lanes.tolist() != list(value):
            raise self._refuse(parameter, f"it cannot hold {value!r}")
        return lanes.tobytes().ljust(parameter.bytes, b"\0")
