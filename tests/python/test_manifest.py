"""Reading and writing manifests. ranks/manifests.py puts them to use."""

import codecs
import json
import pickle
import random

import pytest

import phalanx as px
from checks import ALL_DTYPES, COMPLEX
from phalanx.dist import CommunicationOperation, Manifest

GROUP = {"name": "front", "members": [1, 0], "operations": ["all_reduce_sum", "failure_agreement"]}
ROUTE = {"name": "caché", "source": 1, "destination": 2, "dtypes": ["float32"], "max_elements": 2**40}
WHOLE = {"version": 1, "world_size": 4, "groups": [GROUP], "routes": [ROUTE]}


def text(**changes):
    return json.dumps(WHOLE | changes)


def with_group(**changes):
    return text(groups=[GROUP | changes])


def with_route(**changes):
    return text(routes=[ROUTE | changes])


def test_a_manifest_is_a_value():
    manifest = Manifest.from_json(text())
    assert manifest.world_size == 4
    assert json.loads(manifest.to_json()) == WHOLE
    for copy in [pickle.loads(pickle.dumps(manifest)), eval(repr(manifest))]:
        assert (copy, hash(copy)) == (manifest, hash(manifest))
    assert manifest != Manifest.from_json(with_group(members=[0, 1]))
    assert manifest != manifest.to_json()


def test_how_it_was_saved_does_not_count():
    pretty = json.dumps(WHOLE, indent="\t", ensure_ascii=False).replace("\n", "\r\n") + "\r\n"
    for variant in [
        pretty,
        "\ufeff" + pretty,
        codecs.BOM_UTF8 + pretty.encode(),
        with_group(operations=[CommunicationOperation.FAILURE_AGREEMENT, " ALL_REDUCE_SUM "]),
        with_group(dtypes=None, max_elements=None),
        with_group(members=[1.0, 0.0]).replace(str(2**40), "1.099511627776e12"),
    ]:
        assert Manifest.from_json(variant) == Manifest.from_json(text())
    assert Manifest.from_json('{"version": 1, "world_size": 4}') == Manifest.from_json(
        text(groups=[], routes=None)
    )


@pytest.mark.parametrize("seed", range(5))
def test_any_order_gives_the_same_text(seed):
    draw = random.Random(seed)

    def some(values):
        return draw.sample(values, draw.randint(1, len(values)))

    def shuffled(value):
        if isinstance(value, dict):
            keys = draw.sample(list(value), len(value))
            return {key: value[key] if key == "members" else shuffled(value[key]) for key in keys}
        return draw.sample(list(map(shuffled, value)), len(value)) if isinstance(value, list) else value

    names = ["a", "B", 'q"\\', "é", "a b"]
    whole = WHOLE | {
        "groups": [
            {"name": name, "members": some(range(4)), "operations": some(list(CommunicationOperation))}
            for name in some(names)
        ],
        "routes": [ROUTE | {"name": name, "dtypes": some(ALL_DTYPES + COMPLEX)} for name in some(names)],
    }
    canonical = Manifest.from_json(json.dumps(whole)).to_json()
    assert Manifest.from_json(json.dumps(shuffled(whole))).to_json() == canonical
    assert Manifest.from_json(canonical).to_json() == canonical


BAD = {
    "not valid JSON: parse error at line 1": "",
    "line 3, column 1": '{\n"version": 1,\n}',
    "expected end of input": text() + "{}",
    "number overflow": '{"version": 1e999}',
    "ill-formed UTF-8": text().replace("front", "\udcff"),
    "not UTF-16": text().encode("utf-16"),
    "null character": text() + "\0",
    "it is a list, but must be an object": "[]",
    'it lacks the key "version"': "{}",
    "version is 2, but only version 1": text(version=2, novelty=1),
    'version is "1", but must be an integer': text(version="1"),
    "version is true": text(version=True),
    'it has the unknown key "route"; the keys are version, world_size, groups, routes': text(route=[]),
    'it has the key "version" twice': '{"version": 1, "version": 1}',
    'groups[1] has the key "name" twice': '{"groups": [{"members": [0]}, {"name": "a", "name": "b"}]}',
    "world_size is 0": text(world_size=0),
    "world_size is 4.5": text(world_size=4.5),
    "max_elements is 1e+17": with_route(max_elements=1e17),
    "it is empty": "\ufeff \r\n",
    "read the file as UTF-8": text().encode("utf-8-sig").decode("cp1252"),
    "the name of a file": "jobs/Manifest.JSON",
    "it ends too early": text()[:-1],
    "no comma after the last item": text().replace("[1, 0]", "[1, 0,\r\n]"),
    "JSON has no comments": "\ufeff// the front\n" + text(),
    "no comments": text().replace(" ", " # why\n", 1),
    "only straight double quotes": repr(WHOLE),
    "straight double quotes": text().replace('"front"', "\u201cfront\u201d"),
    "such as a no-break space": text().replace(" ", "\xa0", 1),
    "world_size is 4294967300": text(world_size=2**32 + 4),
    "groups is an object, but must be a list": text(groups=GROUP),
    "groups[1] is 3, but must be an object": text(groups=[GROUP, 3]),
    'groups[0] lacks the key "operations"': text(groups=[{"name": "a", "members": [0]}]),
    'groups[0] has the unknown key "source"': with_group(source=0),
    'groups[1].name is "front", but an earlier one has that name': text(groups=[GROUP, GROUP]),
    'groups[0].name is ""': with_group(name=""),
    "groups[0].name is 5, but must be a string": with_group(name=5),
    "xx..., but must have from 1 to 128 bytes": with_group(name="x" * 129),
    "no control characters": with_group(name="a\0b"),
    "end with a space": with_group(name="front "),
    "at least one rank": with_group(members=[]),
    "groups[0].members[1] is 4, but must be an integer from 0 to 3": with_group(members=[0, 4]),
    "groups[0].members[0] is -1": with_group(members=[-1]),
    "groups[0].members[2] is 0, but that rank is listed already": with_group(members=[0, 1, 0]),
    'operations[0] is "gossip", but must be one of all_reduce_sum, all_': with_group(operations=["gossip"]),
    'operations[1] is "barrier", but that is listed already': with_group(operations=["barrier"] * 2),
    'routes[0] has the unknown key "operations"': with_route(operations=[]),
    "routes[0].source is 4": with_route(source=4),
    "routes[0].destination is 1, but must differ from the source": with_route(destination=1),
    'routes[0].dtypes[0] is "float", but must be one of bool, ': with_route(dtypes=["float"]),
    'routes[0].dtypes is "int8", but must be a list': with_route(dtypes="int8"),
    "routes[0].max_elements is -1": with_route(max_elements=-1),
    "routes[0].max_elements is 9223372036854775808": with_route(max_elements=2**63),
    "nested more than 16 deep": "[" * 1_000_000,
    "more than 4096 groups and routes": text(groups=[{}] * 4097),
    "past the limit of 4": text() + " " * 2**22,
    "missing closing quote": '"' + "x" * 100_000,
}


@pytest.mark.parametrize("cause", BAD)
def test_a_fault_is_named_with_its_place(cause):
    with pytest.raises(px.FormatError) as caught:
        Manifest.from_json(BAD[cause])
    assert cause in caught.value.cause
    assert len(str(caught.value)) < 400


def test_damaged_text_is_read_or_refused():
    draw, refused = random.Random(0), 0
    for _ in range(500):
        damaged = bytearray(text().encode())
        start = draw.randrange(len(damaged))
        damaged[start : start + draw.randrange(3)] = draw.choices(
            b'{}[]",:-.019e \\\xff', k=draw.randrange(3)
        )
        try:
            manifest = Manifest.from_json(bytes(damaged))
        except px.FormatError:
            refused += 1
        else:
            assert manifest == Manifest.from_json(json.dumps(json.loads(damaged)))
    assert 250 < refused < 500


def test_it_takes_text_and_not_a_dict():
    with pytest.raises(TypeError, match="text of a manifest, got dict"):
        Manifest.from_json(WHOLE)
