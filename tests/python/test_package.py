"""The package exports what its stub lists, with the same parameters and bases, and nothing else."""

import ast
import builtins
import re
import subprocess
import sys
from pathlib import Path

import pytest

import phalanx as px

PACKAGE = Path(px.__file__).parent


def declarations(body):
    named = {node.name: node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    named |= {node.target.id: node for node in body if isinstance(node, ast.AnnAssign)}
    return named | {node.targets[0].id: node for node in body if isinstance(node, ast.Assign)}


def public(names):
    return {name for name in names if not name.startswith("_")}


STUB = declarations(ast.parse((PACKAGE / "_core.pyi").read_text()).body)
KERNELS_STUB = declarations(ast.parse((PACKAGE / "kernels.pyi").read_text()).body)
CLASSES = [name for name, node in STUB.items() if isinstance(node, ast.ClassDef)]
ERRORS = [name for name in CLASSES if issubclass(getattr(px, name), px.Error)]


def parameters(arguments):
    """The order, the keywords and the defaults. nanobind calls positional-only parameters `arg`."""
    names = ["" for _ in arguments.posonlyargs] + [
        re.sub(r"^(arg\d*|self)$", "", a.arg) for a in arguments.args
    ]
    defaults = [ast.literal_eval(default) for default in arguments.defaults]
    keywords = {
        argument.arg: ast.literal_eval(default)
        for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    }
    return names, defaults, keywords, bool(arguments.vararg), bool(arguments.kwarg)


def assert_same_parameters(function, node):
    ((signature, _, defaults),) = function.__nb_signature__
    text = re.sub(r"\\=?(\d+)", lambda match: repr(defaults[int(match[1])]), signature)
    assert parameters(ast.parse(text + ": ...").body[0].args) == parameters(node.args), node.name


def test_the_public_names_are_those_of_the_stub():
    assert public(vars(px)) == public(STUB) | {"dist", "fft", "kernels", "linalg", "random"}
    assert public(vars(px.kernels)) == public(KERNELS_STUB)
    assert (PACKAGE / "py.typed").exists()


def test_functions_match_the_stub():
    for name, node in STUB.items():
        if isinstance(node, ast.FunctionDef):
            assert_same_parameters(getattr(px, name), node)


@pytest.mark.parametrize("name", [*sorted(set(CLASSES) - set(ERRORS)), *KERNELS_STUB])
def test_classes_match_the_stub(name):
    module, stub = (px, STUB) if name in STUB else (px.kernels, KERNELS_STUB)
    cls, members = getattr(module, name), declarations(stub[name].body)
    assert cls.__module__ == module.__name__
    assert public(members) == public(getattr(cls, "__members__", vars(cls)))
    for member, node in members.items():
        if hasattr(getattr(cls, member), "__nb_signature__"):
            assert_same_parameters(getattr(cls, member), node)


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
