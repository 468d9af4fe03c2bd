"""Runs expressions on a device and in the interpreter, and tells where the two differ."""

import random
from typing import NamedTuple

import numpy as np
from generator import Case, Generator, edge_words, simpler_cases

ITEMS = 512
CASES = 120  # in the kernel of one seed


class Difference(NamedTuple):
    case: Case
    inputs: list[int]
    got: int
    wanted: int

    def __str__(self):
        words = ", ".join(map(hex, self.inputs))
        return f"{self.case} of {words} is {self.got:#x}, not {self.wanted:#x}"


def source_of(cases):
    """No two cases share a load, which would keep a driver from seeing each by itself."""
    lines = [
        "#pragma OPENCL FP_CONTRACT OFF",
        "kernel void run(global const ulong *in, global ulong *out) {",
        "const int i = get_global_id(0);",
    ]
    for number, case in enumerate(cases):
        lines.append("{")
        for index, (kind, name) in enumerate(zip(case.inputs.split(), "xyz", strict=True)):
            lines.append(
                f"{kind} {name} = *(global const {kind} *)(in + i + {3 * number + index});"
            )
        if case.turns:
            lines.append(f"for (int j = 0; j < {case.turns}; j++) {{ z = j; x = {case.text}; }}")
        lines.append(f"*(global {case.output} *)(out + i + {number * ITEMS}) = {case.text}; }}")
    return "\n".join([*lines, "}"])


def differences(clients, cases, rng):
    """`clients` holds the reference, and then the device."""
    inputs = edge_words(rng, ITEMS + 3 * len(cases))
    wanted, got = np.zeros((2, len(cases), ITEMS), np.uint64)
    source = source_of(cases)
    for client, outputs in zip(clients, (wanted, got), strict=True):
        client.compile(source, "-w", checks="off").run(ITEMS, inputs, outputs, local=64)
    found = []
    for number in np.flatnonzero((wanted != got).any(axis=1)):
        item = np.flatnonzero(wanted[number] != got[number])[0]
        words = inputs[item + 3 * number :][:3].tolist()
        found.append(Difference(cases[number], words, got[number, item], wanted[number, item]))
    return found


def differences_of_seed(clients, seed):
    """NVIDIA's Vulkan driver has other faults in a kernel that converts a float to 64 bits, and
    others again in one with a double. So the seeds take turns."""
    rng, turn = random.Random(seed), seed % 3
    generator = Generator(rng, ["float", "double"][: 1 + turn // 2], is_plain=turn == 0)
    return differences(clients, [generator.case() for _ in range(CASES)], rng)


def cut_down(clients, difference):
    """The shortest form that still differs, which may be the one given."""
    rng = random.Random(0)
    while True:
        cases = simpler_cases(difference.case)
        batches = (cases[start : start + CASES] for start in range(0, len(cases), CASES))
        found = next(filter(None, (differences(clients, batch, rng) for batch in batches)), None)
        if not found:
            return difference
        difference = found[0]
