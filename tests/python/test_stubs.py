"""Each module exports what its stub lists, with the same parameters and bases, and nothing else."""

import ast
import builtins
import enum
import inspect
import pickle
from inspect import Parameter
from pathlib import Path

import numpy as np
import pytest

import phalanx as px
from phalanx import _signatures

PACKAGE = Path(px.__file__).parent
SUBMODULES = ["dist", "fft", "kernels", "linalg", "random"]


def declarations(body):
    named = {node.name: node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    named |= {node.target.id: node for node in body if isinstance(node, ast.AnnAssign)}
    return named | {node.targets[0].id: node for node in body if isinstance(node, ast.Assign)}


def public(names):
    return {name for name in names if not name.startswith("_")}


def read_stub(name):
    return declarations(ast.parse((PACKAGE / f"{name}.pyi").read_text()).body)


STUBS = {px: read_stub("_core")} | {getattr(px, name): read_stub(name) for name in SUBMODULES}
CLASSES = [
    pytest.param(module, node, id=name)
    for module, stub in STUBS.items()
    for name, node in stub.items()
    if isinstance(node, ast.ClassDef)
]
each_module = pytest.mark.parametrize("module", STUBS, ids=lambda module: module.__name__)


def parameters(signature):
    """The order, the kinds, the keywords and the defaults. Other names do not matter to a caller."""
    named = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    return [
        (p.kind, p.name if p.kind in named else "", p.default)
        for p in signature.parameters.values()
        if p.name != "self"
    ]


def assert_same_parameters(function, node):
    declared = {}
    exec("from __future__ import annotations\n" + ast.unparse(node), declared)
    assert parameters(signature_of(function)) == parameters(inspect.signature(declared[node.name])), node.name


def signature_of(function):
    """Constructors are left as nanobind made them."""
    is_plain = hasattr(function, "__nb_signature__")
    return _signatures.signature_of(function) if is_plain else inspect.signature(function)


@each_module
def test_the_public_names_are_those_of_the_stub(module):
    expected = public(STUBS[module]) | set(SUBMODULES if module is px else [])
    assert public(dir(module)) == expected
    imported = {}
    exec(f"from {module.__name__} import *", imported)
    assert public(imported) == expected


def test_the_package_is_marked_as_typed():
    assert (PACKAGE / "py.typed").exists()


@each_module
def test_functions_match_the_stub(module):
    for name, node in STUBS[module].items():
        if isinstance(node, ast.FunctionDef):
            assert_same_parameters(getattr(module, name), node)


@pytest.mark.parametrize(("module", "node"), CLASSES)
def test_classes_match_the_stub(module, node):
    cls, members = getattr(module, node.name), declarations(node.body)
    assert cls.__module__ == module.__name__
    if issubclass(cls, px.Error):
        scope = {**vars(px), **vars(module), "builtins": builtins, "numpy": np}
        assert cls.__bases__ == tuple(eval(ast.unparse(base), scope) for base in node.bases)
        return
    if issubclass(cls, tuple):
        assert cls._fields == tuple(members)
        return
    assert public(members) == public(cls.__members__ if issubclass(cls, enum.Enum) else vars(cls))
    for name, member in members.items():
        method = getattr(cls, name)
        is_bound = hasattr(method, "__nb_signature__") or hasattr(method, "__signature__")
        # In Python 3.12 the members of an enumeration have a `__signature__` too.
        if is_bound and isinstance(member, ast.FunctionDef):
            member.decorator_list = []
            assert_same_parameters(method, member)


def test_functions_behave_as_those_of_python():
    assert str(inspect.signature(px.roll)) == "(arg0, /, shift, *, axis=None)"
    assert (px.copy.__name__, px.copy.__module__) == ("copy", "phalanx")
    assert "contiguous" in px.copy.__doc__
    assert inspect.isroutine(px.copy)
    for function in (px.exp, px.Array.item, px.dist.init):
        assert pickle.loads(pickle.dumps(function)) is function
