"""Runs a program as a careful user of numexpr would write it.

The first call traces it. Each stretch of elementwise work becomes one `evaluate`, and NumPy does the rest.
"""

import collections
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from accuracy import results_of
from workloads import Program

FUNCTIONS = ("exp", "log", "sqrt", "tanh")
Values = dict[str, Any]
Step = Callable[[Values], Any]


def operation(form: str, function: Callable[..., Any], reflected: bool = False) -> Callable[..., "Node"]:
    return lambda *operands: Node(function, operands[::-1] if reflected else operands, form)


class Node:
    """An array while tracing. With a `form`, numexpr can compute it. With no operands, it is an input."""

    def __init__(
        self, function: Callable[..., Any], operands: tuple[Any, ...], form: str | None = None
    ) -> None:
        self.function, self.operands, self.form = function, operands, form
        # Only the shape and the dtype are kept, as a view of one element.
        example = function(*(x.example if isinstance(x, Node) else x for x in operands))
        self.shape, self.dtype = example.shape, example.dtype
        self.example: Any = np.broadcast_to(np.ones((), self.dtype), self.shape)
        self.name = f"v{id(self)}"

    __add__, __radd__ = (operation("({} + {})", operator.add, flag) for flag in (False, True))
    __sub__, __rsub__ = (operation("({} - {})", operator.sub, flag) for flag in (False, True))
    __mul__, __rmul__ = (operation("({} * {})", operator.mul, flag) for flag in (False, True))
    __truediv__ = operation("({} / {})", operator.truediv)
    __neg__ = operation("(-{})", operator.neg)

    def __matmul__(self, other: "Node") -> "Node":
        return Node(operator.matmul, (self, other))

    def __getitem__(self, index: Any) -> "Node":
        return Node(operator.itemgetter(index), (self,))

    @property
    def T(self) -> "Node":
        return Node(np.transpose, (self,))

    def arrays(self) -> Iterator["Node"]:
        return (x for x in self.operands if isinstance(x, Node))


class Tracer:
    """The namespace while tracing."""

    def __init__(self, numpy: Any) -> None:
        self.numpy, self.float32 = numpy, np.float32

    def concat(self, arrays: list[Node], axis: int) -> Node:
        return Node(lambda *parts: np.concatenate(parts, axis), tuple(arrays))

    def __getattr__(self, name: str) -> Callable[..., Node]:
        function = getattr(self.numpy, name)
        if name in FUNCTIONS:
            return operation(name + "({})", function)
        return lambda *operands, **keywords: Node(functools.partial(function, **keywords), operands)


def stored_nodes(results: tuple[Node, ...]) -> list[Node]:
    """Those that become arrays, operands first: what NumPy makes or reads, and what is dear to repeat."""
    order: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in order:
            for operand in node.arrays():
                visit(operand)
            order[node] = None

    for result in results:
        visit(result)
    # For each node, the stored nodes in whose expressions it appears. A node's readers come before it here.
    readers: dict[Node, set[Node]] = collections.defaultdict(set)
    stored = []
    for node in reversed(order):
        shared = len(readers[node]) > 1 and (is_dear(node) or len(list(node.arrays())) > 1)
        wanted = any(reader.form is None or reader.shape != node.shape for reader in readers[node])
        if node.form is None or node in results or shared or wanted:
            stored.append(node)
            readers[node] = {node}
        for operand in node.arrays():
            readers[operand] |= readers[node]
    return stored[::-1]


def is_dear(node: Node) -> bool:
    return node.form is not None and (node.form.startswith(FUNCTIONS) or any(map(is_dear, node.arrays())))


class Translated:
    def __init__(self, program: Program, numpy: Any, evaluate: Callable[..., Any]) -> None:
        self.program, self.numpy, self.evaluate = program, numpy, evaluate
        self.steps: list[tuple[str, Step, list[str]]] = []
        self.constants: Values = {}

    def __call__(self, *inputs: Any) -> Any:
        if not self.steps:
            self._trace(inputs)
        values = self.constants | {node.name: x for node, x in zip(self.inputs, inputs, strict=True)}
        for name, step, finished in self.steps:
            values[name] = step(values)
            for other in finished:
                del values[other]
        return tuple(values[result.name] for result in self.results)

    def _trace(self, inputs: tuple[Any, ...]) -> None:
        self.inputs = [Node(functools.partial(np.empty, x.shape, x.dtype), ()) for x in inputs]
        self.results = results_of(self.program(Tracer(self.numpy), *self.inputs))
        self.stored = stored_nodes(self.results)
        computed = [node for node in self.stored if node.operands]
        last_reader = {read: node for node in computed for read in self._reads(node)}
        for node in computed:
            finished = [
                x.name for x, reader in last_reader.items() if reader is node and x not in self.results
            ]
            self.steps.append((node.name, self._step(node), finished))

    def _reads(self, node: Node) -> set[Node]:
        return {read for x in node.arrays() for read in ({x} if x in self.stored else self._reads(x))}

    def _step(self, node: Node) -> Step:
        if node.form is None:
            return lambda values: node.function(
                *(values[x.name] if isinstance(x, Node) else x for x in node.operands)
            )
        text = self._expression(node)
        if node.dtype == np.float32:
            return lambda values: self.evaluate(text, values)
        # numexpr has no halves.
        names = [x.name for x in self._reads(node)]
        return lambda values: self.evaluate(
            text, values | {name: values[name].astype(np.float32) for name in names}
        ).astype(node.dtype)

    def _expression(self, node: Node) -> str:
        terms = []
        for x in node.operands:
            if isinstance(x, Node):
                terms.append(x.name if x in self.stored else self._expression(x))
            else:
                # A literal would make the expression float64. Equal names let numexpr share equal terms.
                terms.append(f"c{id(x)}")
                self.constants[terms[-1]] = np.float32(x)
        return str(node.form).format(*terms)
