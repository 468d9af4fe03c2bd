"""Write a kernel once, in OpenCL C, and run it on CUDA, Vulkan, OpenCL or the CPU."""

from ._arguments import Local, Parameter
from ._client import Client, Device, Profile, devices
from ._native import Error
from ._native import version as __version__
from ._program import Kernel, Program
from ._tensor import Tensor

__all__ = [
    "Client",
    "Device",
    "Error",
    "Kernel",
    "Local",
    "Parameter",
    "Profile",
    "Program",
    "Tensor",
    "__version__",
    "devices",
]
