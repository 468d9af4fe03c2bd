#!/usr/bin/env python3
"""Runs kiln-bench-runtime, then the same work in PyTorch and CuPy where they are installed.

Their figures include the Python interpreter, as their users' do.
"""

import argparse
import importlib
import importlib.util
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

LAUNCHES = 10_000
SYNCED_LAUNCHES = 1_000
TRANSFER_BYTES = 256 << 20
ALLOCATION_BYTES = 4 << 20
ROUNDS = 5


class Torch:
    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")
        self.name = f"PyTorch {self.torch.__version__}"
        self.is_usable = bool(self.torch.cuda.is_available())

    def empty(self, size: int) -> Any:  # noqa: ANN401
        return self.torch.empty(size, dtype=self.torch.uint8, device="cuda")

    def sync(self) -> None:
        self.torch.cuda.synchronize()

    def upload(self, device: Any, host: Any) -> None:  # noqa: ANN401
        device.copy_(self.torch.from_numpy(host))

    def read(self, device: Any, host: Any) -> None:  # noqa: ANN401
        self.torch.from_numpy(host).copy_(device)

    def reserved(self) -> int:
        return int(self.torch.cuda.memory_reserved())

    def clean_up(self) -> None:
        self.torch.cuda.empty_cache()


class CuPy:
    def __init__(self) -> None:
        self.cupy = importlib.import_module("cupy")
        self.name = f"CuPy {self.cupy.__version__}"
        self.is_usable = bool(self.cupy.cuda.is_available())

    def empty(self, size: int) -> Any:  # noqa: ANN401
        return self.cupy.empty(size, dtype=self.cupy.uint8)

    def sync(self) -> None:
        self.cupy.cuda.Stream.null.synchronize()

    def upload(self, device: Any, host: Any) -> None:  # noqa: ANN401
        device.set(host)

    def read(self, device: Any, host: Any) -> None:  # noqa: ANN401
        device.get(out=host)

    def reserved(self) -> int:
        return int(self.cupy.get_default_memory_pool().total_bytes())

    def clean_up(self) -> None:
        self.cupy.get_default_memory_pool().free_all_blocks()


Peer = Torch | CuPy
Figures = dict[str, tuple[float, str]]


def median_seconds(peer: Peer, work: Callable[[], object]) -> float:
    """Leaves out a first round, which warms up."""
    samples = []
    for _ in range(1 + ROUNDS):
        peer.sync()
        start = time.perf_counter()
        work()
        peer.sync()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples[1:])


def launch_seconds(peer: Peer, count: int, syncs: bool) -> float:
    numpy = importlib.import_module("numpy")
    host = numpy.zeros(256, numpy.uint8)
    state = peer.empty(host.size)
    peer.upload(state, host)

    def launch() -> None:
        nonlocal state
        for step in range(count):
            state += step & 7
            if syncs:
                peer.sync()

    seconds = median_seconds(peer, launch)
    peer.read(state, host)
    if (host != (1 + ROUNDS) * sum(step & 7 for step in range(count)) % 256).any():
        raise SystemExit(f"launches through {peer.name} gave a wrong result")
    return seconds / count


def transfer_figures(peer: Peer) -> Figures:
    numpy = importlib.import_module("numpy")
    source = numpy.arange(TRANSFER_BYTES // 4, dtype=numpy.uint32).view(numpy.uint8)
    result = numpy.zeros_like(source)
    device = peer.empty(TRANSFER_BYTES)
    upload = median_seconds(peer, lambda: peer.upload(device, source))
    read = median_seconds(peer, lambda: peer.read(device, result))
    if not numpy.array_equal(source, result):
        raise SystemExit(f"transfers through {peer.name} gave a wrong result")
    return {
        "upload 256 MiB, pageable": (TRANSFER_BYTES / upload / 1e9, "GB/s"),
        "read 256 MiB, pageable": (TRANSFER_BYTES / read / 1e9, "GB/s"),
    }


def peak_reserved(peer: Peer, trace: str) -> int:
    peer.clean_up()
    live = {}
    peak = 0
    for line in trace.splitlines():
        slot, size = map(int, line.split())
        if size:
            live[slot] = peer.empty(size)
            peak = max(peak, peer.reserved())
        else:
            del live[slot]
    peer.clean_up()
    return peak


def measure(peer: Peer, trace: str) -> Figures:
    def allocate() -> None:
        for _ in range(LAUNCHES):
            peer.empty(ALLOCATION_BYTES)

    return {
        "launch, loop of 1 kernel": (launch_seconds(peer, LAUNCHES, False) * 1e6, "us"),
        "one launch, then sync": (launch_seconds(peer, SYNCED_LAUNCHES, True) * 1e6, "us"),
        **transfer_figures(peer),
        "allocate and release 4 MiB": (median_seconds(peer, allocate) / LAUNCHES * 1e9, "ns"),
        "peak reserved, training trace": (peak_reserved(peer, trace) / 2**30, "GiB"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", type=Path, help="the path of kiln-bench-runtime")
    parser.add_argument("json", type=Path, help="where to write all results")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for the benchmark")
    arguments = parser.parse_args()
    benchmark = arguments.benchmark.resolve()
    status = subprocess.call([benchmark, "--json", arguments.json, *arguments.options])
    if status:
        raise SystemExit(status)
    trace = subprocess.check_output([benchmark, "--print-trace"], text=True)
    results = json.loads(arguments.json.read_text())
    results["peers"] = []
    kinds: dict[str, Callable[[], Peer]] = {"torch": Torch, "cupy": CuPy}
    for module, kind in kinds.items():
        peer = kind() if importlib.util.find_spec(module) else None
        if not peer or not peer.is_usable:
            print(f"\n{module} is not installed, or has no GPU")
            continue
        print(f"\n{peer.name}")
        rows = []
        for work, (median, unit) in measure(peer, trace).items():
            print(f"{work:34} {median:9.4g} {unit}")
            rows.append({"work": work, "unit": unit, "median": median})
        results["peers"].append({"name": peer.name, "rows": rows})
    arguments.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
