"""Random expressions whose values are exact. Each is tried on NumPy, and one that could round is rejected."""

import math
from dataclasses import dataclass

import numpy as np

from checks import ALL_INTEGERS

# float32 holds every whole number up to twice this.
EXACT_LIMIT = 2**23
MOST_ELEMENTS = 500_000


class Rejected(Exception):
    """The choices so far lead to no sound expression."""


def require(condition):
    if not condition:
        raise Rejected


def largest(values):
    return float(np.max(np.abs(values.astype(np.float64)), initial=0))


def exact_limit(dtype):
    """Of a sum of sizes. NumPy rounds each step of a float16 sum, where Phalanx rounds once."""
    return 2**11 if dtype == "float16" else EXACT_LIMIT


def fits(shape, target):
    """Whether `shape` broadcasts to `target`."""
    return len(shape) <= len(target) and all(
        a in (1, b) for a, b in zip(shape[::-1], target[::-1], strict=False)
    )


@dataclass
class Term:
    text: str
    value: np.ndarray

    def __str__(self):
        return self.text

    @property
    def shape(self):
        return self.value.shape

    @property
    def dtype(self):
        return self.value.dtype.name


class Expressions:
    def __init__(self, random, reference, dtypes):
        self.random = random
        self.dtypes = dtypes
        self.reference = reference

    def chance(self, probability):
        return self.random.random() < probability

    def term(self, text):
        value = self.reference.value(text)
        require(value.size <= MOST_ELEMENTS and value.ndim <= 7 and largest(value) <= EXACT_LIMIT)
        return Term(text, value)

    def named(self):
        return [Term(name, value) for name, value in self.reference.arrays.items() if name[0] != "r"]

    def variable(self):
        """Recent names are likelier, which makes chains."""
        terms = self.named()
        return self.random.choice(terms[-3:] if self.chance(0.5) else terms)

    def data(self, shape, dtype=None):
        require(math.prod(shape) <= MOST_ELEMENTS)
        dtype = dtype or self.random.choice([*self.dtypes, "float32", "float32"])
        source = "stored" if self.chance(0.15) else "data"
        return self.term(f"{source}({self.random.randrange(1000)}, {tuple(shape)}, {dtype!r})")

    def positions(self, shape, extent):
        require(extent > 0 or 0 in shape)
        dtype = self.random.choice(["int32", "int64", *(d for d in self.dtypes if d in ALL_INTEGERS)])
        require(extent <= np.iinfo(dtype).max)
        computed = [x for x in self.named() if x.shape == shape and x.dtype == dtype]
        if computed and extent > 0 and self.chance(0.7):
            return self.term(f"({self.random.choice(computed)} % {extent})")
        return self.term(f"positions({self.random.randrange(1000)}, {shape}, {extent}, {dtype!r})")

    def window(self, x, shape):
        """A slice of `x` with the given shape, at any offset and in either direction."""
        parts = []
        for have, want in zip(x.shape, shape, strict=True):
            start = self.random.randint(0, have - want)
            if want > 0 and self.chance(0.25):
                parts.append(f"{start + want - 1}:{start - 1 if start else ''}:-1")
            else:
                parts.append(f"{start}:{start + want}")
        return self.term(f"{x}[{', '.join([*parts, '...'])}]")

    def operand(self, shape):
        """Something that broadcasts to `shape`, from existing arrays where possible."""
        terms = self.named()
        terms += [Term(f"{x}.mT", x.value.mT) for x in terms if x.value.ndim >= 2]
        fitting = [x for x in terms if fits(x.shape, shape)]
        larger = [x for x in terms if len(x.shape) == len(shape) and all(np.greater_equal(x.shape, shape))]
        if larger and self.chance(0.3):
            return self.window(self.random.choice(larger), shape)
        if fitting and self.chance(0.8):
            return self.random.choice(fitting)
        return self.data([1 if self.chance(0.2) else n for n in shape[self.random.choice([0, 0, 0, 1, 2]) :]])

    def cast(self, x, dtype):
        return x if x.dtype == dtype else self.term(f"xp.astype({x}, xp.{dtype})")

    def number(self, x):
        return self.cast(x, self.random.choice(["int32", "float32"])) if x.dtype == "bool" else x

    def agreeing(self, x, y):
        """Casts where NumPy would promote to a float dtype that neither has."""
        common = np.promote_types(x.dtype, y.dtype)
        if common.kind != "f" or common.name in (x.dtype, y.dtype):
            return x, y
        dtype = next((term.dtype for term in (x, y) if term.value.dtype.kind == "f"), "int64")
        return self.cast(x, dtype), self.cast(y, dtype)

    def scalar(self, x):
        value = self.random.choice([-3, -2, -1, 1, 2, 3, 5, 0])
        value = abs(value) if x.value.dtype.kind == "u" else value
        return f"({float(value) if x.value.dtype.kind == 'f' and self.chance(0.5) else value})"

    def axes(self, x):
        """The text of an axis argument, and the axes that it means."""
        ndim = x.value.ndim
        if ndim == 0 or self.chance(0.15):
            return "None", tuple(range(ndim))
        if self.chance(0.7):
            axis = self.random.choice([-1, self.random.randrange(-ndim, ndim)])
            return str(axis), (axis,)
        axes = tuple(sorted(self.random.sample(range(ndim), self.random.randint(1, ndim))))
        return str(axes), axes
