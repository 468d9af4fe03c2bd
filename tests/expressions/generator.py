"""Short random expressions over x, y and z, whose every result OpenCL C defines exactly.

Drivers go wrong on idioms: a few operations of certain types, with certain constants. Large random
kernels seldom hold one, and these are little else."""

import random
import re
from typing import NamedTuple

import numpy as np

BITS = {"char": 8, "short": 16, "int": 32, "long": 64}
BITS |= {"u" + name: bits for name, bits in BITS.items()}
INTEGERS = list(BITS)
PAIRED = [
    "min",
    "max",
    "min",
    "max",
    "abs_diff",
    "add_sat",
    "sub_sat",
    "hadd",
    "rhadd",
    "mul_hi",
    "rotate",
]


class Case(NamedTuple):
    inputs: str  # the types of x, y and z
    output: str
    text: str
    turns: int = 0  # if any, it goes round a loop, where x is its last value and z the count


def edge_words(rng, count):
    """Words of 64 bits, each made of edge values of one width."""
    rng = np.random.default_rng(rng.getrandbits(64))
    widths = []
    for bits in (8, 16, 32, 64):
        kind, half, size = np.dtype(f"u{bits // 8}"), 1 << bits - 1, count * 64 // bits
        noise = rng.integers(0, 2 * half, size, kind)
        edges = [*np.array([0, 1, 2 * half - 1, 2, half, half - 1, half + 1], kind)]
        edges += [(-rng.integers(0, 300, size)).astype(kind), noise, noise]
        edges += [noise >> rng.integers(0, bits, size, kind)]
        widths.append(np.choose(rng.integers(len(edges), size=size), edges).view(np.uint64))
    return np.choose(rng.integers(len(widths), size=count), widths)


class Generator:
    def __init__(self, rng: random.Random, reals, is_plain=False):
        """A plain one neither converts a float to 64 bits nor has a 64-bit variable divisor."""
        self.rng = rng
        self.reals = reals
        self.is_plain = is_plain

    def case(self):
        """Each keeps mostly to a few types, and repeats parts of itself, as idioms do."""
        first, second = self.rng.choices(INTEGERS, k=2)
        self.favourites = [first, second, "u" + first.removeprefix("u")]
        self.parts = []
        text = self.integer(self.rng.choice([2, 2, 3, 3, 4]), self.type())
        output = self.rng.choice([self.type(), self.type(), "int", "long"])
        return Case(
            " ".join(self.type() for _ in "xyz"), output, text, self.rng.choice([0, 0, 0, 3])
        )

    def type(self):
        return self.rng.choice(self.favourites if self.rng.random() < 0.8 else INTEGERS)

    def constant(self, kind):
        half = 1 << self.rng.choice([BITS[kind], 8, 16, 32]) - 1
        small = [0, 0, 1, -1, 2, 3, 7, 8, 15, 16, 24, 31, 32]
        edges = [half, half - 1, -half, 2 * half - 1, 2 * half]
        others = [1 << self.rng.randrange(BITS[kind]), self.rng.getrandbits(BITS[kind])]
        return f"{self.rng.choice(small + edges + others) % (1 << 64):#x}UL"

    def real(self, depth, kind):
        """Never subnormal, which a device may flush."""
        pick = self.rng.choice
        if self.rng.random() < 0.1:
            word = "ulong" if kind == "double" else "uint"
            return f"as_{kind}({self.integer(depth - 1, word)} | ({word})1 << {BITS[word] - 3})"

        if depth <= 0 or self.rng.random() < 0.25:
            source = pick(
                [name for name in INTEGERS if BITS[name] < (64 if kind == "double" else 32)]
            )
            return f"convert_{kind}({self.integer(depth - 1, source)})"
        if self.rng.random() < 0.15:
            return f"({kind}){self.small(depth - 1)}"
        a, b = self.real(depth - 1, kind), self.real(depth - 1, kind)
        return pick(
            [
                f"{pick(['-', '-', 'fabs', 'floor', 'ceil', 'trunc', 'rint'])}({a})",
                f"{pick(['fmin', 'fmax'])}({a}, {b})",
                f"({a} * {pick(['0.5f', '-1', '2', '0.125f'])})",
                f"({self.condition(depth - 1)} ? {a} : {b})",
                f"({a} {pick('+-')} {b})",
            ]
        )

    def small(self, depth):
        """A float of 8 or 16 bits, by rounding or by arithmetic on one lane or two."""
        pick = self.rng.choice
        if self.rng.random() < 0.5:
            name = pick(["half", "bfloat", "fp8e4m3", "fp8e5m2", "fp8e4m3_sat", "fp8e5m2_sat"])
            # A normal double may be a subnormal bfloat.
            source = self.real(depth, "float" if name == "bfloat" else pick(self.reals))
            return f"convert_{name}{pick(['', '', '_rtz'])}({source})"
        kind = pick(["half2", "bfloat2"])

        def pair():
            """Of sizes that keep a bfloat far from the denormals."""
            if self.rng.random() < 0.5:
                return f"as_{kind}({self.integer(depth, 'uint')} | 0x38003800)"
            return f"({kind})({self.integer(depth, 'short')}, {self.integer(0, 'char')})"

        a, b = pair(), pair()
        result = pick(
            [f"({a} {pick('+-*')} {b}{pick(['', '.yx', '.x'])})", f"fma({a}, {b}, {pair()})"]
        )
        return f"{result}.{pick('xy')}"

    def condition(self, depth):
        relation = self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
        operand, kind = self.integer, self.type()
        if self.rng.random() < 0.1:
            operand, kind = self.real, self.rng.choice(self.reals)
        return f"({operand(depth, kind)} {relation} {operand(depth - 1, kind)})"

    def operation(self, depth, kind):
        """What may overflow is done without the sign."""
        pick, bits = self.rng.choice, BITS[kind]
        word = "(ulong)" if bits == 64 else "(uint)"

        def deep():
            return self.integer(depth, kind)

        def other():
            return self.integer(self.rng.randint(0, depth), kind)

        def count():
            return pick([other(), self.rng.randrange(bits), 8, 16, 24, bits - 1])

        def extreme():
            a, b = deep(), other()
            return f"{a} {pick('<>')} {b} ? {a} : {b}"

        def dot_product():
            narrow = [pick(["char", "uchar", "short", "ushort"]) for _ in range(2)]
            products = [
                " * ".join(word + self.integer(self.rng.randint(0, 1), part) for part in narrow)
                for _ in range(pick([2, 4]))
            ]
            return " + ".join([*products, word + self.integer(0, self.type())])

        def byte_products():
            signs = pick(["uu_uint", "ss_int", "su_int", "us_int"])
            a, b = self.integer(depth, "uint"), self.integer(0, "uint")
            if self.rng.random() < 0.3:
                return f"dot_acc_sat_4x8packed_{signs}({a}, {b}, {other()})"
            return f"{word}dot_4x8packed_{signs}({a}, {b}) + {word}{other()}"

        def rounded():
            real = self.real(depth, pick(self.reals))
            to = kind.replace("long", "int") if self.is_plain else kind
            return f"convert_{to}_sat{pick(['', '_rte', '_rtn'])}({real})"

        def division():
            variable = [] if self.is_plain and bits == 64 else [f"({other()} & 126 | 2)"]
            return f"{deep()} {pick('/%')} {pick([2, 3, 7, 8, 10, *variable])}"

        forms = [
            (2, lambda: self.integer(depth, self.type())),
            (2, lambda: f"{pick('--~')}{word}{deep()}"),
            (4, lambda: f"{word}{deep()} {pick('++--*&|^')} {word}{other()}"),
            (1, lambda: f"{word}{deep()} << {count()}"),
            (1, lambda: f"{deep()} >> {count()}"),
            (2, lambda: f"{self.condition(depth)} ? {deep()} : {other()}"),
            (1, extreme),
            (1, lambda: pick(["", "-", "!"]) + self.condition(depth)),
            (3, lambda: f"{pick(PAIRED)}({deep()}, {other()})"),
            (1, lambda: f"{pick(['abs', 'abs', 'clz', 'popcount'])}({deep()})"),
            (1, lambda: f"convert_{kind}_sat({self.integer(depth, self.type())})"),
            (1, rounded),
            (1, byte_products),
            (1, dot_product if depth > 1 else other),
            (1, division),
            (
                1,
                lambda: (
                    f"{pick(['mad_sat', 'mad_hi', 'bitselect'])}({deep()}, {other()}, {other()})"
                ),
            ),
        ]
        return pick([form for weight, form in forms for _ in range(weight)])()

    def integer(self, depth, kind):
        if self.parts and self.rng.random() < 0.15:
            return f"({kind}){self.rng.choice(self.parts)}"
        if depth <= 0:
            leaf = self.constant(kind) if self.rng.random() < 0.25 else self.rng.choice("xxyyz")
            return f"({kind}){leaf}"
        text = f"({kind})({self.operation(depth - 1, kind)})"
        if len(text) < 60:
            self.parts.append(text)
        return text


def operations_in(text):
    """Where each `(type)(operation)` starts and ends, and its `(type)`."""
    cast = rf"\((?:{'|'.join(INTEGERS)})\)"
    for match in re.finditer(rf"{cast}(?!{cast})(?=\()", text):
        end, depth = match.end() + 1, 1
        while depth:
            depth += (text[end] == "(") - (text[end] == ")")
            end += 1
        yield match.start(), end, match.group()


def simpler_cases(case):
    """The case with one operation replaced by an input or by a part of itself, shortest first."""
    texts = set()
    for start, end, cast in operations_in(case.text):
        inner = case.text[start + len(cast) : end]
        parts = [*"xyz", *(inner[first:last] for first, last, _ in operations_in(inner))]
        texts.update(case.text[:start] + cast + part + case.text[end:] for part in parts)
    simpler = [case._replace(text=text) for text in sorted(texts, key=lambda t: (len(t), t))]
    return [case._replace(turns=0), *simpler] if case.turns else simpler
