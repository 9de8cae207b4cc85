"""The operations of random programs. Each takes an `Expressions` and a term, and gives a new term."""

import math

import numpy as np

from programs.expressions import MOST_ELEMENTS, exact_limit, largest, require

ARITHMETIC = ["{} + {}", "{} - {}", "{} * {}"] * 3 + [
    "{} // {}",
    "{} % {}",
    "xp.maximum({}, {})",
    "xp.minimum({}, {})",
]
COMPARISONS = ["{} < {}", "{} <= {}", "{} > {}", "{} >= {}", "{} == {}", "{} != {}"]
BITWISE = ["{} & {}", "{} | {}", "{} ^ {}"]


def unary(e, x):
    forms = [
        "-{}",
        "abs({})",
        "xp.sign({})",
        "xp.square({})",
        "{} ** 2",
        "{} ** 3",
        "xp.clip({}, 1, 3)",
        "{} % 7",
    ]
    if x.dtype == "bool":
        forms = ["~{}", "xp.logical_not({})"]
    elif x.value.dtype.kind == "f":
        forms += ["xp.floor({} / 4)", "xp.ceil({} * 0.5)", "xp.round({} / 2)", "xp.trunc({} * 0.25)"]
    else:
        forms += ["~{}", "{} << 2", "{} >> 1"]
    form = e.random.choice([*forms, "xp.copy({})"])
    # NumPy's pow need not be exact, even on whole numbers.
    require("**" not in form or largest(x.value) <= 16)
    return e.term(f"({form.format(x)})")


def convert(e, x):
    if e.chance(0.15):
        # NumPy cannot hold bfloat16, so it is only passed through.
        return e.term(f"xp.astype(xp.astype({x}, xp.bfloat16), xp.float32)")
    return e.term(f"xp.astype({x}, xp.{e.random.choice(e.dtypes)})")


def combine(e, x, y):
    x, y = e.agreeing(e.number(x), y)
    bitwise = BITWISE if "f" not in (x.value.dtype.kind, y.value.dtype.kind) else []
    form = e.random.choice(COMPARISONS if e.chance(0.12) else ARITHMETIC + bitwise)
    return e.term(f"({form.format(*e.random.sample([x, y], 2))})")


def binary(e, x):
    y = e.operand(x.shape)
    return combine(e, x, unary(e, y) if e.chance(0.2) else y)


def with_scalar(e, x):
    x = e.number(x)
    form = e.random.choice(ARITHMETIC + COMPARISONS[:3])
    return e.term(f"({form.format(*e.random.sample([x, e.scalar(x)], 2))})")


def outer(e, x):
    """Broadcasts both sides, as distances between two sets of points do."""
    axis = e.random.randint(0, x.value.ndim)
    count = e.random.choice([2, 5, 16, 64])
    require(x.value.size * count <= MOST_ELEMENTS)
    return combine(e, e.term(f"xp.expand_dims({x}, axis={axis})"), e.operand((count, *x.shape[axis:])))


def where(e, x):
    condition = e.operand(x.shape)
    x, y = e.agreeing(e.number(x), e.operand(x.shape))
    test = condition if condition.dtype == "bool" else f"{condition} > 0"
    return e.term(f"xp.where({test}, {x}, {e.scalar(x) if e.chance(0.3) else y})")


def reduce(e, x, keepdims=None):
    name = e.random.choice(["sum"] * 5 + ["max", "min"] * 2 + ["argmax", "argmin", "prod", "any", "all"])
    text, axes = e.axes(x)
    sizes = np.abs(x.value.astype(np.float64))
    if name == "sum":
        require(largest(np.sum(sizes, axis=axes)) <= exact_limit(x.dtype))
    elif name == "prod":
        require(largest(np.sum(np.log2(np.maximum(sizes, 1)), axis=axes)) <= math.log2(exact_limit(x.dtype)))
    elif name not in ("any", "all"):
        require(all(x.shape[axis] > 0 for axis in axes))
    return e.term(f"xp.{name}({x}, axis={text}, keepdims={keepdims or e.chance(0.4)})")


def reduce_and_reuse(e, x):
    """A reduction that feeds work on its own operand, as in a softmax."""
    return combine(e, x, reduce(e, x, keepdims=True))


def index_shape(e):
    return e.random.choice([(), (0,), (1,), (5,), (37,), (2, 3), (300,), e.variable().shape])


def take(e, x):
    require(x.value.ndim > 0)
    axis, shape = e.random.randrange(x.value.ndim), index_shape(e)
    require(x.value.size * math.prod(shape) <= MOST_ELEMENTS * x.shape[axis])
    indices = e.positions(shape, x.shape[axis])
    if e.chance(0.5):
        return e.term(f"{x}[{':, ' * axis}{indices}]")
    return e.term(f"xp.take({x}, {indices}, axis={axis})")


def scatter_add(e, x):
    require(x.value.ndim > 0)
    x, axis, shape = e.number(x), e.random.randrange(x.value.ndim), index_shape(e)
    target = (*x.shape[:axis], *shape, *x.shape[axis + 1 :])
    require(math.prod(target) <= MOST_ELEMENTS)
    indices = e.positions(shape, x.shape[axis])
    values = e.cast(e.operand(target), x.dtype)
    require(largest(x.value) + max(largest(values.value), 5) * indices.value.size <= exact_limit(x.dtype))
    return e.term(f"xp.scatter_add({x}, {indices}, {e.scalar(x) if e.chance(0.2) else values}, axis={axis})")


def matmul(e, x):
    require(x.value.ndim > 0)
    inner, columns = x.shape[-1], e.random.choice([1, 3, 16, 33])
    require(math.prod(x.shape[:-1]) * columns <= MOST_ELEMENTS)
    shape = e.random.choice([(inner,), (inner, columns), (*x.shape[:-2], inner, columns)])
    y = e.operand(shape)
    x, y = e.agreeing(e.number(x), y if y.shape == shape else e.term(f"xp.broadcast_to({y}, {shape})"))
    require(largest(x.value) * largest(y.value) * inner <= min(exact_limit(x.dtype), exact_limit(y.dtype)))
    return e.term(f"({x} @ {y})")


def join(e, x):
    require(x.value.ndim > 0)
    x, y = e.agreeing(x, e.term(f"xp.broadcast_to({e.operand(x.shape)}, {x.shape})"))
    return e.term(
        f"xp.{e.random.choice(['concat', 'stack'])}([{x}, {y}], axis={e.random.randrange(x.value.ndim)})"
    )


def subscript(e, x):
    parts = []
    for extent in x.shape[: e.random.randint(0, x.value.ndim) + 1]:
        some = e.random.randint(-extent - 1, extent + 1)
        forms = [":", ":", "1:", ":-1", "::-1", "::2", "1::3", "::-2", f"{some}:", f":{some}", f"{some}::-1"]
        if extent > 0 and e.chance(0.15):
            forms = [str(e.random.randrange(-extent, extent))]
        parts += ["None"] * e.chance(0.07) + [e.random.choice(forms)]
    # With the ellipsis, NumPy too gives a view when no axis is left.
    return e.term(f"{x}[{', '.join([*parts, '...'])}]")


def permute(e, x):
    return e.term(f"xp.permute_dims({x}, {tuple(e.random.sample(range(x.value.ndim), x.value.ndim))})")


def flip(e, x):
    require(x.value.ndim > 0)
    return e.term(f"xp.flip({x}, axis={e.axes(x)[0]})")


def reshape(e, x):
    shape = list(x.shape) or [1]
    at = e.random.randrange(len(shape))
    factors = [n for n in (2, 3, 4, 16, 17) if shape[at] % n == 0]
    if factors and e.chance(0.5):
        factor = e.random.choice(factors)
        shape[at : at + 1] = e.random.sample([factor, shape[at] // factor], 2)
    else:
        shape[at : at + 2] = [math.prod(shape[at : at + 2])]
    return e.term(f"xp.reshape({x}, {tuple(shape[::-1] if e.chance(0.15) else shape)})")


def broadcast(e, x):
    shape = [e.random.choice([1, 3])] * e.chance(0.6) + [
        e.random.choice([1, 4]) if n == 1 else n for n in x.shape
    ]
    return e.term(f"xp.broadcast_to({x}, {tuple(shape)})")


ELEMENTWISE = [binary] * 4 + [with_scalar] * 2 + [unary] * 2 + [where, convert]
COMPUTED = ELEMENTWISE + [reduce] * 3 + [reduce_and_reuse] * 2 + [outer, take, scatter_add, matmul]
VIEWS = [subscript] * 4 + [permute] * 2 + [reshape] * 2 + [flip, broadcast]
