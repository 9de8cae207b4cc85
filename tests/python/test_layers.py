"""Each folder of the library includes only those above it, and only backends name an accelerator."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["core", "kernel", "backend", "memory", "exec", "ops", "io", "dist"]


def includes(path):
    return re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)


def test_every_folder_is_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_those_above_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    files = list((ROOT / "src" / layer).rglob("*.?pp"))
    assert files
    assert [(path.name, folder) for path in files for folder in includes(path) if folder not in allowed] == []


@pytest.mark.parametrize("layer", LAYERS[LAYERS.index("backend") + 1 :])
def test_no_layer_below_the_backends_names_one(layer):
    pattern = re.compile(r'Accelerator::\w|"backend/\w+/')
    assert [
        path.name for path in (ROOT / "src" / layer).rglob("*.?pp") if pattern.search(path.read_text())
    ] == []


def test_public_headers_include_nothing_internal():
    for path in (ROOT / "include/phalanx").rglob("*.hpp"):
        names = re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE)
        assert [name for name in names if not re.fullmatch(r"\w+|phalanx/[\w/]+\.hpp", name)] == []
