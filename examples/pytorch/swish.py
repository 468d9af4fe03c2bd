"""A custom activation for PyTorch, forward and backward, run by Kiln on PyTorch's own memory."""

from typing import Any

import kiln
import torch

SOURCE = """
kernel void forward(global float *y, global const float *x) {
    const size_t i = get_global_id(0);
    y[i] = x[i] / (1 + exp(-x[i]));
}
kernel void backward(global float *dx, global const float *x, global const float *dy) {
    const size_t i = get_global_id(0);
    const float s = 1 / (1 + exp(-x[i]));
    dx[i] = dy[i] * s * (1 + x[i] * (1 - s));
}
"""

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
program = kiln.Client(DEVICE).compile(SOURCE)


class Swish(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        ctx.x = x.detach().contiguous()
        y = torch.empty_like(ctx.x)
        program.forward(y.numel(), y, ctx.x)
        return y

    @staticmethod
    def backward(ctx: Any, *dy: torch.Tensor) -> torch.Tensor:
        dx = torch.empty_like(ctx.x)
        program.backward(dx.numel(), dx, ctx.x, dy[0].contiguous())
        return dx


if __name__ == "__main__":
    x = torch.randn(1000, 1000, device=DEVICE, requires_grad=True)
    ours, theirs = Swish.apply(x), torch.nn.functional.silu(x)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (ours, theirs)))
    print(f"the values and gradients match PyTorch's own on {DEVICE}")
