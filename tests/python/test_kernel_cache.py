"""The kernel cache under real jobs, on the fake driver. tests/kernel/disk_cache_test.cpp has its rules."""

import os
import shlex
import shutil
import sys

import pytest

import phalanx as px
from launching import finished, launcher
from test_gpu_errors import LIBRARIES

PROGRAM = """
import os
import phalanx as px
assert (px.arange(3) * 2).tolist() == [0, 2, 4]
assert (px.arange(3) - 7).tolist() == [-7, -6, -5]
os.write(1, b"%d " % px.default_device().counters().kernels_compiled)
"""


@pytest.fixture
def compiles(bin_dir, tmp_path):
    """Runs a job with its cache in tmp_path. Gives the number of each rank's compiles, and the warnings."""
    library = bin_dir / "libphalanx_fake_gpu.so"
    if px.Accelerator.CUDA not in px.accelerators() or not library.exists():
        pytest.skip("needs CUDA in the build, and its fake driver")
    usual = {"PHALANX_DEVICE": "cuda", "PHALANX_CACHE_DIR": str(tmp_path), "FAKE_GPU_DEVICES": "1"}

    def run(*start, **settings):
        environment = os.environ | dict.fromkeys(LIBRARIES, str(library)) | usual | settings
        result = finished(*start, sys.executable, "-c", PROGRAM, env=environment)
        assert result.returncode == 0, result.stderr
        return [int(word) for word in result.stdout.split()], result.stderr.splitlines()

    return run


def entries(folder):
    """Each file's inode, which changes when it is replaced."""
    return {path: path.stat().st_ino for path in folder.glob("kernels-*/" + "?" * 32)}


def test_ranks_fill_one_cache_together(compiles, bin_dir, tmp_path):
    counts, warnings = compiles(*launcher(bin_dir, 4))
    assert (len(counts), warnings) == (4, [])
    assert sum(counts) >= len(entries(tmp_path)) == 2
    assert compiles(*launcher(bin_dir, 4)) == ([0, 0, 0, 0], [])


def test_an_entry_that_is_damaged_or_that_the_driver_refuses_is_compiled_again(compiles, tmp_path):
    assert compiles() == ([2], [])
    before = entries(tmp_path)
    assert compiles(FAKE_GPU_FAIL="cuModuleLoadData=200@1") == ([1], [])
    assert len(entries(tmp_path).items() - before.items()) == 1
    damaged = next(iter(before))
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"?")
    assert compiles() == ([1], [])
    assert compiles() == ([0], [])


def test_a_cache_that_is_off_needs_no_size(compiles):
    assert compiles(PHALANX_CACHE_DIR="off", PHALANX_CACHE_SIZE="0") == ([2], [])


@pytest.mark.parametrize(("option", "cause"), [("ro", "Read-only file system"), ("size=8k", "No space left")])
def test_a_disk_that_takes_nothing_costs_one_warning(compiles, tmp_path, option, cause):
    # The disk is seen only by this job, and goes with it.
    mount = f'mount -t tmpfs -o {option} tmpfs {shlex.quote(str(tmp_path))} && exec "$@"'
    start = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if not shutil.which("unshare") or finished(*start, "true").returncode != 0:
        pytest.skip("this user cannot mount a disk of its own")
    counts, (warning,) = compiles(*start)
    assert counts == [2]
    assert cause in warning
    assert "PHALANX_CACHE_DIR" in warning
