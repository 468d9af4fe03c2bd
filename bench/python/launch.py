"""What one tiny launch costs from Python, through Kiln and through CuPy, in turns on one GPU."""

import statistics
import time
from collections.abc import Callable

import cupy
import kiln
import numpy as np

LAUNCHES, ROUNDS, ITEMS = 10_000, 9, 256


def microseconds(launch: Callable[[int], None], sync: Callable[[], None]) -> float:
    start = time.perf_counter()
    for i in range(LAUNCHES):
        launch(i)
    sync()
    return (time.perf_counter() - start) / LAUNCHES * 1e6


def main() -> None:
    gpu = kiln.Client("cuda")
    ours = gpu.compile("kernel void f(global int *x, int k) { x[get_global_id(0)] ^= k; }").f
    theirs = cupy.RawKernel(
        'extern "C" __global__ void f(int *x, int k) { x[threadIdx.x] ^= k; }', "f"
    )
    x, y = gpu.tensor(np.zeros(ITEMS, np.int32)), cupy.zeros(ITEMS, np.int32)
    times: dict[str, list[float]] = {"Kiln": [], "CuPy": []}
    for _ in range(ROUNDS):
        times["Kiln"].append(microseconds(lambda i: ours(ITEMS, x, i + 1), gpu.sync))
        times["CuPy"].append(
            microseconds(
                lambda i: theirs((1,), (ITEMS,), (y, i + 1)), cupy.cuda.Device().synchronize
            )
        )
    if not (x.numpy().all() and np.array_equal(x.numpy(), y.get())):
        raise SystemExit("the results differ")
    print(gpu.device.name)
    for name, values in times.items():
        print(f"{name}: {statistics.median(values):.2f} us a launch")


if __name__ == "__main__":
    main()
