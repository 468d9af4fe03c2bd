"""Programs, kernels and launches."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import Guests, Misfit, Parameter, to_buffer, to_local, to_value
from ._tensor import Tensor, as_sizes

if TYPE_CHECKING:
    from ._client import Client


class Program:
    """Gives its kernels by name, as `program.saxpy` or `program["saxpy"]`."""

    def __init__(self, client: Client, handle: _native.Handle) -> None:
        self._client = client
        self._handle = handle
        self._kernels: dict[str, Kernel] = {}
        self.kernel_names, warnings = _native.program_describe(handle)
        self.warnings = warnings.decode(errors="replace")

    def __repr__(self) -> str:
        return f"<kiln.Program with {', '.join(self) or 'no kernel'}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self.kernel_names)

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


class Kernel:
    def __init__(self, client: Client, handle: _native.Handle, name: str) -> None:
        self._client = client
        self._handle = handle
        self.name = name
        self.parameters = tuple(Parameter(*item) for item in _native.kernel_parameters(handle))

    def __repr__(self) -> str:
        return f"<kiln.Kernel {self.name}({', '.join(item.name for item in self.parameters)})>"

    def __call__(
        self,
        grid: int | tuple[int, ...],
        *arguments: Any,
        local: int | tuple[int, ...] | None = None,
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
        native: list[object] = []
        try:
            for parameter, argument in zip(self.parameters, arguments, strict=False):
                if parameter.kind == "value":
                    native.append(to_value(parameter, argument))
                elif parameter.kind == "local":
                    native.append(to_local(parameter, argument))
                else:
                    if not isinstance(argument, Tensor) and hasattr(argument, "__dlpack__"):
                        guests = guests or Guests(client)
                        argument = guests.take(parameter, argument)
                    native.append(to_buffer(parameter, argument))
        except TypeError as reason:
            raise TypeError(f"{self._place(len(native))}: {reason}") from None
        except Misfit as value:
            error = _native.Error(f"{self._place(len(native))}: it cannot hold {value}")
            error.status = "KILN_ERROR_INVALID_ARGUMENT"
            raise error from None
        group = () if local is None else as_sizes(local)
        _native.launch(client._handle, self._handle, as_sizes(grid), group, native)
        if guests:
            guests.give_back()

    def _place(self, index: int) -> str:
        """Names an argument as the library's own messages do."""
        parameter = self.parameters[index]
        star = "" if parameter.kind == "value" else "*"
        declaration = f"{parameter.type_name} {star}{parameter.name}"
        return f"kernel {self.name}, argument {index + 1} ({declaration})"
