import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import phalanx as px
from checks import MIB, allow, assert_fields, assert_same, dtypes_of, normal, special_values, whole_numbers


def encoded(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def tensor(begin=0, end=8, **fields):
    return {"dtype": "F32", "shape": [2], "data_offsets": [begin, end], **fields}


def one(**fields):
    return encoded({"a": tensor(**fields)}, bytes(8))


BAD_FILES = {
    "empty": (b"", "empty"),
    "short": (b"\x02\0\0", "not in the"),
    "text": (b"weights: {1, 2, 3}\n", "not in the"),
    "npy": (b"\x93NUMPY\x01\x00\x76\x00{'descr'", ".npy"),
    "zip": (b"PK\3\4\0\0\10\10\0\0", "zip"),
    "pointer": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "huge header": ((100_000_001).to_bytes(8, "little") + b"{", "limit of 100000000"),
    "cut in the header": (one()[:20], "truncated"),
    "cut in the data": (one()[:-1], "truncated"),
    "bytes at the end": (one() + b"\0", "after its last"),
    "no header": (encoded(b""), "JSON"),
    "a list": (encoded([]), "not a JSON object"),
    "deep nesting": (encoded(b'{"a":{"x":' + b"[" * 1_000_000), "JSON"),
    "not UTF-8": (encoded(b'{"\xff":{}}'), "JSON"),
    "text after a null": (encoded(b"{}\0{}"), "null"),
    "text after the end": (encoded(b"{} {}"), "JSON"),
    "repeated name": (encoded(b'{"a":%s,"a":{}}' % json.dumps(tensor()).encode(), bytes(8)), "twice"),
    "repeated field": (encoded(b'{"a":{"shape":[],"shape":[]}}'), "twice"),
    "missing field": (encoded({"a": {"dtype": "F32", "shape": []}}), "lacks"),
    "bad metadata": (encoded({"__metadata__": {"step": 1}}), "metadata"),
    "unknown dtype": (one(dtype="F8_E4M3"), "F8_E4M3"),
    "negative extent": (one(shape=[-2]), "malformed"),
    "fractional extent": (one(shape=[2.0]), "malformed"),
    "overflowing extent": (one(shape=[2**63]), "malformed"),
    "overflowing count": (one(shape=[2**40, 2**40]), "limit"),
    "too many axes": (one(shape=[2] + [1] * 32), "limit of 32"),
    "wrong length": (one(shape=[3]), "needs 12 bytes"),
    "one offset": (one(data_offsets=[8]), "data_offsets"),
    "reversed offsets": (one(begin=8, end=0), "data_offsets"),
    "a terabyte": (one(shape=[2**38], end=2**40), "truncated"),
    "overlap": (encoded({"a": tensor(), "b": tensor(4, 12)}, bytes(12)), "overlap"),
    "gap": (encoded({"a": tensor(4, 12)}, bytes(12)), "gaps"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.fixture
def package():
    pytest.importorskip("safetensors", minversion="0.7")  # The first with complex64.
    return pytest.importorskip("safetensors.numpy")


def test_the_package_reads_what_we_write_and_back(device, package, path):
    random = np.random.default_rng(0)
    hosts = {}
    for dtype in [*(name for name in dtypes_of(device) if "complex" not in name), "complex64"]:
        for shape in (), (0, 3), (7,), (3, 4, 5):
            name = f'é "{dtype}"\n\0{shape}'
            kind = np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
            bits = random.integers(
                2 if dtype == "bool" else 256, size=int(np.prod(shape)) * kind.itemsize, dtype="u1"
            )
            hosts[name] = bits.view(kind).reshape(shape)
    theirs = package.save(hosts, metadata={"format": "np"})
    path.write_bytes(theirs)
    arrays = px.load(path)
    assert {name: (x.shape, str(x.dtype), x.device) for name, x in arrays.items()} == {
        name: (host.shape, host.dtype.name, device) for name, host in hosts.items()
    }
    px.save(path, arrays)
    deserialize = pytest.importorskip("safetensors").deserialize
    assert dict(deserialize(path.read_bytes())) == dict(deserialize(theirs))


def test_saving_pending_views_aligns_every_tensor(device, package, path):
    hosts = {
        "a": whole_numbers((3, 5), "int8"),
        "b": whole_numbers((3, 5), "int64"),
        "c": whole_numbers((3, 5)),
    }
    px.save(str(path), {name: (px.asarray(host) + 1).T[::-1] for name, host in hosts.items()})
    for name, found in package.load_file(path).items():
        np.testing.assert_array_equal(found, (hosts[name] + 1).T[::-1], strict=True)
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    assert [(start + header[name]["data_offsets"][0]) % host.itemsize for name, host in hosts.items()] == [
        0
    ] * 3


def test_no_arrays(device, package, path):
    px.save(path, {})
    assert px.load(path) == package.load_file(path) == {}


def test_what_other_writers_add(device, path):
    header = {
        "__metadata__": None,
        "b": tensor(1, 9, note={"x": [1, {}]}),
        "a": tensor(0, 1, dtype="BOOL", shape=[]),
    }
    text = b"\n " + json.dumps(header, indent=1).encode() + b" \n"
    path.with_suffix(".SafeTensors").write_bytes(encoded(text, b"\2" + np.float32([1, 2]).tobytes()))
    arrays = px.load(path.with_suffix(".SafeTensors"))
    assert {name: (x + 0).tolist() for name, x in arrays.items()} == {"a": 1, "b": [1, 2]}


@pytest.mark.parametrize("dtype", ["int32", "complex64"])
@pytest.mark.parametrize(
    "key", [np.s_[3:5], np.s_[:, 5::16], np.s_[..., 512:768]], ids=["first", "middle", "last"]
)
def test_a_slice_reads_and_holds_only_its_own_bytes(device, memory, package, path, key, dtype):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    host = np.arange(4 * MIB).reshape(32, 32, 4096).astype(dtype)
    package.save_file({"other": host[:4], "w": host}, path)
    memory.set_budget(memory.stats().reserved_bytes + host.nbytes // 4)
    before = bytes_read()
    part = px.load(path)["w"][key]
    px.eval(part)
    assert bytes_read() - before < host[key].nbytes + 4096
    assert_same(part, host[key])


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_at_once_with_nothing_allocated(device, memory, path, name):
    contents, cause = BAD_FILES[name]
    path.write_bytes(contents)
    allocations = memory.stats().allocations
    with pytest.raises(px.FormatError) as caught:
        px.load(path)
    assert_fields(caught.value, path=str(path))
    assert cause in caught.value.cause
    assert memory.stats().allocations == allocations


@pytest.mark.parametrize(
    ("stored", "wanted"),
    [("float32", "bfloat16"), ("float32", "float16"), ("float16", "bfloat16"), ("bfloat16", "float16")],
)
def test_a_cast_to_halves_needs_no_room_for_the_files_own_dtype(device, memory, path, stored, wanted):
    values = normal((1024, 600))
    specials = special_values("float32")
    values[5, 100 : 100 + specials.size] = specials
    with px.Device("cpu"):
        tensor = px.asarray(values, dtype=getattr(px, stored))
        px.save(path, {"w": tensor})
        expected = np.asarray(px.astype(tensor, getattr(px, wanted)))[:, 88:]
    allow(memory, MIB + MIB // 4)
    source = px.load(path)["w"][:, 88:]
    result = px.astype(source, getattr(px, wanted))
    px.eval(result)
    memory.set_budget(0)
    assert_same(result, expected, wanted)


def test_a_cast_under_a_budget_is_a_copy_that_sees_earlier_writes(device, memory, path):
    px.save(path, {"w": px.ones((512, 512), device="cpu")})
    allow(memory, 3 * MIB)
    source = px.load(path)["w"]
    before = px.astype(source, px.bfloat16)
    source[0] = 2
    after = px.astype(source, px.bfloat16)
    assert (before[:2, 0].tolist(), after[:2, 0].tolist()) == ([1, 1], [2, 1])


def test_the_suffix_chooses_the_format(device, path):
    with pytest.raises(px.ValueError, match="dict"):
        px.save(path, px.ones(2))
    with pytest.raises(px.ValueError, match=r"\.safetensors"):
        px.save(path.with_suffix(".npy"), {"a": px.ones(2)})
    assert list(path.parent.iterdir()) == []
    path.with_suffix(".bin").write_bytes(one())
    with pytest.raises(px.FormatError, match=r"but in \.safetensors"):
        px.load(path.with_suffix(".bin"))


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: [px.ones(2)], px.TypeError),
        (lambda: {1: px.ones(2)}, px.TypeError),
        (lambda: {"a": np.ones(2)}, px.TypeError),
        (lambda: {"a": px.ones(2, dtype=px.complex128, device="cpu")}, px.TypeError),
        (lambda: {"__metadata__": px.ones(2)}, px.ValueError),
        (lambda: {"\ud800": px.ones(2)}, px.ValueError),
        (lambda: {"a": px.ones(2), "b": px.take(px.ones(2), px.asarray([2]))}, px.IndexError),
    ],
    ids=["list", "number as a name", "NumPy", "complex128", "reserved name", "not UTF-8", "bad index"],
)
def test_a_failed_save_leaves_the_old_file_whole(device, path, make, error):
    path.write_bytes(one())
    with pytest.raises(error):
        px.save(path, make())
    assert path.read_bytes() == one()
    assert list(path.parent.iterdir()) == [path]
