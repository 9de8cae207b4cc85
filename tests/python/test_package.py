"""The package exports what its stub lists, with the same parameters and bases, and nothing else."""

import ast
import builtins
import inspect
import pickle
import re
import subprocess
import sys
from inspect import Parameter
from pathlib import Path

import pytest

import phalanx as px
from phalanx import _signatures

PACKAGE = Path(px.__file__).parent


def declarations(body):
    named = {node.name: node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    named |= {node.target.id: node for node in body if isinstance(node, ast.AnnAssign)}
    return named | {node.targets[0].id: node for node in body if isinstance(node, ast.Assign)}


def public(names):
    return {name for name in names if not name.startswith("_")}


STUB = declarations(ast.parse((PACKAGE / "_core.pyi").read_text()).body)
KERNELS_STUB = declarations(ast.parse((PACKAGE / "kernels.pyi").read_text()).body)
CLASSES = [name for name, node in STUB.items() if isinstance(node, ast.ClassDef) and name in public(STUB)]
ERRORS = [name for name in CLASSES if issubclass(getattr(px, name), px.Error)]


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


def test_the_public_names_are_those_of_the_stub():
    assert public(vars(px)) == public(STUB) | {"dist", "fft", "kernels", "linalg", "random"}
    assert public(vars(px.kernels)) == public(KERNELS_STUB)
    assert (PACKAGE / "py.typed").exists()


def test_functions_match_the_stub():
    for name, node in STUB.items():
        if isinstance(node, ast.FunctionDef):
            assert_same_parameters(getattr(px, name), node)


def test_transforms_and_the_generator_match_their_stubs():
    stubs = {
        name: declarations(ast.parse((PACKAGE / f"{name}.pyi").read_text()).body)
        for name in ("fft", "random")
    }
    for owner, stub in [
        (px.fft, stubs["fft"]),
        (px.random, stubs["random"]),
        (px.random.Generator, declarations(stubs["random"]["Generator"].body)),
    ]:
        assert public(vars(owner)) == public(stub)
        for name, node in stub.items():
            if isinstance(node, ast.FunctionDef) and not node.decorator_list:
                assert_same_parameters(getattr(owner, name), node)


@pytest.mark.parametrize("name", [*sorted(set(CLASSES) - set(ERRORS)), *KERNELS_STUB])
def test_classes_match_the_stub(name):
    module, stub = (px, STUB) if name in STUB else (px.kernels, KERNELS_STUB)
    cls, members = getattr(module, name), declarations(stub[name].body)
    assert cls.__module__ == module.__name__
    assert public(members) == public(getattr(cls, "__members__", vars(cls)))
    for member, node in members.items():
        method = getattr(cls, member)
        if hasattr(method, "__nb_signature__") or hasattr(method, "__signature__"):
            assert_same_parameters(method, node)


def test_functions_behave_as_those_of_python():
    assert str(inspect.signature(px.roll)) == "(arg0, /, shift, *, axis=None)"
    assert (px.copy.__name__, px.copy.__module__) == ("copy", "phalanx")
    assert "contiguous" in px.copy.__doc__
    assert inspect.isroutine(px.copy)
    for function in (px.exp, px.Array.item, px.dist.init):
        assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("name", ERRORS)
def test_errors_have_the_bases_of_the_stub(name):
    scope = {**vars(px), "builtins": builtins}
    assert getattr(px, name).__bases__ == tuple(eval(ast.unparse(base), scope) for base in STUB[name].bases)


def test_importing_loads_no_driver_and_starts_no_thread():
    # NumPy would bring its own BLAS and threads.
    source = (
        "import phalanx; phalanx.accelerators(); print(*open('/proc/self/maps'), *open('/proc/self/status'))"
    )
    process = subprocess.check_output([sys.executable, "-c", source], text=True)
    assert re.findall("libcu.*|libnv.*|.*blas.*", process) == []
    assert re.findall(r"Threads:\s*(\d+)", process) == ["1"]
