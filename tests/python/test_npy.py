import errno
import io
import os
from pathlib import Path

import numpy as np
import pytest

import phalanx as px
from checks import ALL_DTYPES, MIB, assert_fields, assert_same, whole_numbers


def encoded(array, **options):
    out = io.BytesIO()
    np.lib.format.write_array(out, array, **options)
    return out.getvalue()


def with_header(text):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + bytes(64)


def claiming(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}\n")


GOOD = encoded(np.arange(100, dtype="float32"))
BAD_FILES = {
    "empty": b"",
    "text": b"1, 2, 3\n4, 5, 6\n",
    "cut in the header": GOOD[:40],
    "cut in the data": GOOD[:-1],
    "unknown version": GOOD[:6] + b"\x09" + GOOD[7:],
    "objects": encoded(np.array([{}, None]), allow_pickle=True),
    "records": encoded(np.zeros(2, [("a", "f4"), ("b", "i4")])),
    "strings": encoded(np.array(["a", "b"])),
    "a terabyte": claiming((250_000_000_000,)),
    "overflowing count": claiming((2**40, 2**40)),
    "overflowing extent": claiming((10**30,)),
    "overflowing bytes": claiming((2**59,)).replace(b"'<f4', ", b"'<c16',"),
    "too many axes": encoded(np.ones((1,) * 33)),
    "long doubles": claiming((1,)).replace(b"'<f4', ", b"'<f16',"),
    "negative extent": claiming((-1,)),
    "no shape": with_header("{'descr': '<f4', 'fortran_order': False}\n"),
    "open dict": with_header("{'descr': '<f4', 'shape': (1,"),
    "huge header": b"\x93NUMPY\x02\x00\xff\xff\xff\xff{",
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.npy"


@pytest.mark.parametrize("dtype", [dtype for dtype in ALL_DTYPES if dtype != "bfloat16"])
@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (3, 4, 5)], ids=str)
def test_numpy_reads_what_we_write_and_back(device, path, shape, dtype):
    host = whole_numbers(shape, dtype)
    px.save(path, px.asarray(host))
    np.testing.assert_array_equal(np.load(path), host, strict=True)
    np.save(path, host)
    assert_same(px.load(str(path), device), host)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)], ids=str)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", ">i8", ">f2"])
def test_every_form_gives_the_same_values(device, path, version, order, dtype):
    host = np.arange(120).reshape(4, 5, 6).astype(dtype, order=order)
    path.write_bytes(encoded(host, version=version))
    assert_same(px.load(path), host)
    for key in np.s_[1:3, -1], np.s_[::-2, :, 1::2], np.s_[..., 2], np.s_[2:2]:
        assert_same(px.load(path)[key], host[key])
        assert_same(px.load(path)[key] + 1, host[key] + 1)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<c8", ">c8", ">c16"])
@pytest.mark.parametrize(
    "shape", [(), (0, 3), (4, 5, 6), (1,) * 29 + (2, 3, 4)], ids=lambda shape: len(shape)
)
def test_complex_numbers_in_every_form(device, path, shape, dtype, order):
    host = np.asarray(whole_numbers(shape) + 1j * whole_numbers(shape, seed=1), dtype, order=order)
    np.save(path, host)
    assert_same(px.load(path), host)
    if host.ndim > 2:
        assert_same(px.load(path)[..., 1:, ::-2, 3], host[..., 1:, ::-2, 3])
        assert_same(px.imag(px.load(path)[..., 1]), host[..., 1].imag)
    px.save(path, px.load(path))
    np.testing.assert_array_equal(np.load(path), host.astype(host.dtype.name), strict=True)


def test_the_format_has_no_bfloat16(device, path):
    with pytest.raises(px.TypeError, match=r"bfloat16.*float32"):
        px.save(path, px.ones(2, dtype=px.bfloat16))
    assert list(path.parent.iterdir()) == []


def test_saving_a_pending_view(device, path):
    host = whole_numbers((900, 700))
    px.save(path, (px.asarray(host) + 1).T[::-1])
    np.testing.assert_array_equal(np.load(path), (host + 1).T[::-1], strict=True)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "key", [np.s_[5000:6000], np.s_[::16], np.s_[:, 7:39]], ids=["rows", "step", "columns"]
)
def test_a_slice_holds_only_its_own_bytes(device, memory, path, key, order):
    host = np.arange(8 * MIB, dtype="int32").reshape((-1, 512), order=order)
    np.save(path, host)
    before = memory.stats()
    memory.set_budget(before.reserved_bytes + host.nbytes // 4)
    whole = px.load(path)
    assert memory.stats().allocations == before.allocations
    part = whole[key]
    px.eval(part)
    assert_same(part, host[key])
    assert_same(px.max(part, axis=0), host[key].max(0))
    with pytest.raises(px.BudgetExceeded):
        px.eval(whole)


def test_writes_reach_views_but_never_the_file(device, path):
    path.write_bytes(GOOD)
    x = px.load(path)
    part = x[:3]
    px.eval(part)
    x[0] = -1
    part[1] = -2
    assert x[:4].tolist() == [-1, -2, 2, 3]
    assert part.tolist() == [-1, -2, 2]
    assert path.read_bytes() == GOOD


def test_saving_over_a_file_that_is_pending(device, path):
    path.write_bytes(GOOD)
    old = px.load(path)
    px.save(path, px.load(path) * 2)
    assert (old[99].item(), px.load(path)[99].item()) == (99, 198)


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_at_once_with_nothing_allocated(device, memory, path, name):
    path.write_bytes(BAD_FILES[name])
    allocations = memory.stats().allocations
    with pytest.raises(px.FormatError) as caught:
        px.load(path)
    assert isinstance(caught.value, ValueError)
    assert_fields(caught.value, path=str(path))
    assert caught.value.cause
    assert caught.value.cause in str(caught.value)
    assert memory.stats().allocations == allocations


def test_a_missing_file(device, tmp_path):
    path = tmp_path / os.fsdecode(b"not utf-8 \xff.npy")
    with pytest.raises(FileNotFoundError, match="not utf-8") as caught:
        px.load(path)
    assert isinstance(caught.value, px.FormatError)
    assert_fields(caught.value, path=str(path), errno=errno.ENOENT)


def test_a_folder_or_a_pipe_is_refused_without_waiting(device, tmp_path, path):
    os.mkfifo(path)
    for other in (tmp_path, path):
        with pytest.raises(px.FormatError):
            px.load(other)


def test_a_file_that_shrinks_after_load(device, path):
    path.write_bytes(GOOD)
    x = px.load(path)
    os.truncate(path, len(GOOD) - 8)
    with pytest.raises(px.FormatError):
        x.tolist()


def test_a_file_that_cannot_be_written(device, tmp_path):
    path = tmp_path / "no folder" / "x.npy"
    with pytest.raises(px.IoError) as caught:
        px.save(path, px.ones(2))
    assert isinstance(caught.value, OSError)
    assert_fields(caught.value, path=str(path), code=errno.ENOENT, errno=errno.ENOENT)


def test_a_failed_save_leaves_the_old_file_whole(device, tmp_path, path):
    path.write_bytes(GOOD)
    with pytest.raises(px.IndexError):
        px.save(path, px.take(px.ones(2), px.asarray([2])))
    assert path.read_bytes() == GOOD
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_is_rewritten_in_place_is_not_read_as_the_old_one(device, tmp_path):
    path = tmp_path / "reused.npy"
    np.save(path, np.ones(4, np.float32))
    pending = px.load(path) + 1
    np.save(path, np.arange(9.0))
    with pytest.raises(px.FormatError, match="changed"):
        pending.tolist()


def test_an_evaluated_file_is_closed(device, tmp_path):
    path = tmp_path / "closed.npy"
    np.save(path, np.arange(6))
    x = px.load(path)
    px.eval(x)
    assert path not in [link.resolve() for link in Path("/proc/self/fd").iterdir()]
    x[1:3] = -1
    assert x[::2].tolist() == [0, -1, 4]


def test_many_overlapping_writes_read_a_file_only_a_few_times(device, tmp_path):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    host = np.zeros((300, 1024), np.float32)
    np.save(tmp_path / "rows.npy", host)
    for _ in range(2):  # The first round compiles, which reads files too.
        x, before = px.load(tmp_path / "rows.npy"), bytes_read()
        for i in range(299):
            x[i : i + 2] += 1
    assert bytes_read() - before < 5 * host.nbytes
    assert x[:, 0].tolist() == [1] + [2] * 298 + [1]
