"""Makes the program of a seed."""

import contextlib
import random

import numpy as np

from checks import ALL_DTYPES, DTYPES, FLOATS, cast
from programs import operations
from programs.expressions import EXACT_LIMIT, MOST_ELEMENTS, Expressions, Rejected, largest, require
from programs.replay import LARGEST_ROUNDED_INPUT, Reference

EXTENTS = [1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 16, 17]
# Long and odd enough to reach the vector, threaded and split-reduction paths, with many rows and with few.
LARGE_SHAPES = [
    *[(rows, length) for length in (1, 3, 16, 64) for rows in (1000, 4097)],
    *[(rows, length) for length in (1000, 4096, 4097) for rows in (1, 3, 64)],
    *[(100_000,), (1, 100_000), (3, 100_000), (100_000, 1), (100_000, 3), (20_000, 16)],
    *[(256, 256), (513, 513), (64, 64, 64), (5, 1000, 16), (33, 7, 257), (2, 3, 4097)],
]
ROUNDED = [
    "xp.mean({x}, axis={axis})",
    "xp.var({x}, axis={axis})",
    "xp.std({x}, axis={axis}, keepdims=True)",
    "xp.tanh({x} * 0.3) + xp.sin({x}) / 3",
    "xp.log(xp.sum(xp.exp({x}), axis={axis}))",
    "xp.exp({x} - xp.max({x}, {along})) / xp.sum(xp.exp({x} - xp.max({x}, {along})), {along})",
    "({x} - xp.mean({x}, {along})) / xp.sqrt(xp.var({x}, {along}) + 1)",
]


class Generator(Expressions):
    def __init__(self, seed, dtypes):
        choices = random.Random(seed)
        # A few dtypes to a program, so that they meet each other often.
        held = [dtype for dtype in dtypes if dtype != "bfloat16"]
        super().__init__(choices, Reference(), ["float32", *choices.sample(held, 4)])
        self.lines = []

    def emit(self, line):
        self.reference.run(line)
        self.lines.append(line)

    def define(self, letter, expression):
        self.emit(f"{letter}{len(self.lines)} = {expression}")

    def some_names(self, most):
        names = list(self.reference.arrays)
        return self.random.sample(names, min(len(names), self.random.randint(1, most)))

    def first_shape(self):
        if self.chance(0.25):
            return self.random.choice(LARGE_SHAPES)
        if self.chance(0.2):
            return (self.random.choice(EXTENTS),) * 2
        extents = EXTENTS + [0] * 4 * self.chance(0.15)
        return tuple(self.random.choices(extents, k=self.random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4])))

    def create(self):
        shape, dtype = self.variable().shape, self.random.choice([d for d in self.dtypes if d != "bool"])
        least = 0 if dtype.startswith("u") else -2
        length = min(shape[-1] if shape else 3, 128 if dtype not in DTYPES else MOST_ELEMENTS)
        forms = [
            self.data(shape),
            f"xp.full({shape}, {self.random.randint(least, 2)}, dtype=xp.{dtype})",
            f"xp.arange({length}, dtype=xp.{dtype})",
        ]
        self.define("a", self.term(str(self.random.choice(forms))))

    def compute(self):
        x = self.variable()
        for _ in range(self.random.choice([1, 1, 2, 2, 3, 4])):
            if self.chance(0.15):
                x = self.random.choice(operations.VIEWS)(self, x)
            x = self.random.choice(operations.COMPUTED)(self, x)
        self.define("a", x)

    def join(self):
        self.define("a", operations.join(self, self.variable()))

    def view(self):
        self.define("v", self.random.choice(operations.VIEWS)(self, self.variable()))

    def round(self):
        x = self.variable()
        require(x.dtype in FLOATS and x.value.size > 0 and largest(x.value) <= LARGEST_ROUNDED_INPUT)
        axis = self.axes(x)[0]
        self.define(
            "r", self.random.choice(ROUNDED).format(x=x, axis=axis, along=f"axis={axis}, keepdims=True")
        )

    def write(self):
        x = self.variable()
        require(x.value.flags.writeable)
        target = operations.subscript(self, x) if self.chance(0.6) else self.term(f"{x}[...]")
        value = self.window(x, target.shape) if self.overlaps(x, target) else self.operand(target.shape)
        if self.chance(0.5):
            value = self.random.choice([*operations.ELEMENTWISE, operations.reduce_and_reuse])(self, value)
        if x.dtype not in DTYPES and value.value.dtype.kind == "f":
            # NumPy leaves a float that the integer cannot hold undefined.
            value = self.cast(value, x.dtype)
        if x.dtype == "bool" or self.chance(0.5):
            require(largest(cast(value.value, x.dtype)) <= EXACT_LIMIT)
            self.emit(f"{target} = {self.scalar(x) if self.chance(0.15) else value}")
            return
        symbol = self.random.choice(["+", "+", "-", "*", "%", "//"])
        value = self.scalar(x) if self.chance(0.25) else self.cast(value, x.dtype)
        self.term(f"{target} {symbol} {value}")
        self.emit(f"{x if target.text == f'{x}[...]' else target} {symbol}= {value}")

    def overlaps(self, x, target):
        same_rank = x.value.ndim == target.value.ndim
        return same_rank and all(np.greater_equal(x.shape, target.shape)) and self.chance(0.4)

    def evaluate(self):
        self.emit(f"xp.eval({', '.join(self.some_names(3))})" if self.chance(0.9) else "xp.synchronize()")

    def drop(self):
        (name,) = self.some_names(1)
        require(name[0] == "r" or len(self.named()) > 2)
        self.emit(f"del {name}")

    def check(self):
        self.lines.append(f"check({self.some_names(1)[0]})")

    def program(self):
        shape = self.first_shape()
        self.define("a", self.data(shape, "float32" if self.chance(0.5) else None))
        self.define("a", self.data(shape))
        weights = {self.compute: 8, self.view: 4, self.write: 5, self.round: 3, self.drop: 3}
        weights |= {self.create: 1, self.join: 0.3, self.evaluate: 1.5, self.check: 1}
        length = self.random.randint(6, 32)
        while len(self.lines) < length:
            with contextlib.suppress(Rejected):
                self.random.choices(list(weights), list(weights.values()))[0]()
        names = list(self.reference.arrays)
        self.random.shuffle(names)
        if self.chance(0.3):
            self.emit(f"xp.eval({', '.join(names)})")
        return "\n".join(self.lines + [f"check({name})" for name in names])


def generate(seed, dtypes=ALL_DTYPES):
    return Generator(seed, dtypes).program()
