"""What a user has after `pip install`. scripts/test-wheel makes the installations, and runs these tests.

PHALANX_TEST_INSTALLATIONS  the folder of two environments: "from wheel", and "from git" with the extra wgpu.
"""

import json
import os
import re
import shutil
import signal
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest

from launching import finished, mpirun

ROOT = Path(__file__).parents[2]
# What every Linux has, by the manylinux standards.
BASE_LIBRARY = r"(ld-linux.*|linux-vdso|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+))\.so\.\d+"

ALL_REDUCE = """
import phalanx as px
world = px.dist.init()
total = world.all_reduce_sum(px.asarray(world.rank + 1, device="cpu")).item()
if world.rank == 0:
    print(world.transport, total)
"""


class Installation:
    """Runs programs in an empty folder, with the environment not activated and hardly any variable set."""

    def __init__(self, name, home):
        self.prefix = Path(os.environ["PHALANX_TEST_INSTALLATIONS"]) / name
        (self.packages,) = self.prefix.glob("lib/*/site-packages")
        self.python = self.prefix / "bin/python"
        self.command = self.prefix / "bin/phalanx"
        self.home = home

    def run(self, *words, **variables):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), **variables}
        return finished(*words, env=environment, cwd=self.home)

    def output(self, *words, **variables):
        result = self.run(*words, **variables)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def report(self, accelerator, **variables):
        reports = json.loads(self.output(self.command, "devices", "--json", **variables))["accelerators"]
        return next(report for report in reports if report["accelerator"] == accelerator)


@pytest.fixture(params=["from wheel", "from git"])
def installed(request, tmp_path):
    return Installation(request.param, tmp_path)


@pytest.fixture
def bare(tmp_path):
    return Installation("from wheel", tmp_path)


@pytest.fixture
def with_wgpu(tmp_path):
    return Installation("from git", tmp_path)


def test_the_wheel_is_small_and_holds_only_what_it_should():
    (wheel,) = ROOT.glob("build/dist/*.whl")
    assert wheel.stat().st_size < 15e6
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
    sources = {f"phalanx/{file.name}" for file in (ROOT / "python/phalanx").iterdir() if file.is_file()}
    assert sources <= names
    expected = (
        r"phalanx/_core\..*so|phalanx\.libs/(phalanx|lib(fmt|hwy)-phalanx\.so)|phalanx-.*\.dist-info/.*"
    )
    assert [name for name in names - sources if not re.fullmatch(expected, name)] == []
    assert {Path(name).name for name in names if "/licenses/" in name} == {"LICENSE", "NOTICE"}


def test_the_binaries_need_no_library_that_a_system_may_lack(installed):
    for binary in [*installed.packages.glob("phalanx/*.so"), *installed.packages.glob("phalanx.libs/*")]:
        for line in installed.output("ldd", binary).splitlines():
            name = Path(line.split()[0]).name
            assert re.fullmatch(BASE_LIBRARY, name) or f"=> {installed.packages}/" in line, binary


def test_linear_algebra_comes_from_the_environment(installed):
    source = """
        import phalanx as px
        px.set_default_device("cpu")
        a = px.eye(64) * px.arange(1, 65)
        print(px.linalg.svdvals(a @ a)[0].item(), px.linalg.eigvalsh(a)[1].item())
        print(*{line.split(maxsplit=5)[5] for line in open("/proc/self/maps") if "blas" in line}, sep="")
    """
    values, *libraries = (
        installed.output(installed.python, "-c", textwrap.dedent(source)).strip().splitlines()
    )
    assert values == "4096.0 2.0"
    assert [Path(file).parent for file in libraries] == [installed.packages / "scipy_openblas32/lib"]


def test_importing_looks_for_no_driver(with_wgpu):
    def libraries_sought(source):
        result = with_wgpu.run(with_wgpu.python, "-c", source, LD_DEBUG="files")
        assert result.returncode == 0, result.stderr
        return set(
            re.findall(r"file=\S*lib(cuda|amdhip|wgpu|vulkan|scipy_openblas|phalanx_mpi)", result.stderr)
        )

    assert libraries_sought("import phalanx") == set()
    assert libraries_sought("import phalanx; phalanx.devices()") >= {"cuda", "amdhip", "wgpu", "vulkan"}


def test_a_type_checker_finds_the_stubs(installed):
    source = "import phalanx as px; reveal_type(px.linalg.inv(px.eye(2)))"
    said = installed.output(
        sys.executable, "-m", "mypy", "--python-executable", installed.python, "-c", source
    )
    assert re.search(r'Revealed type is "phalanx.*Array"', said)


def test_the_command_starts_ranks(installed):
    words = [installed.command, "run", "-n", 2, "--", installed.python, "-c", ALL_REDUCE]
    assert installed.output(*words) == "shm 3\n"


def test_the_command_passes_on_words_statuses_and_signals(bare):
    def run(script, *words):
        return bare.run(bare.command, "run", "-n", 1, "--", "sh", "-c", script, "sh", *words)

    assert run('printf "%s|" "$@"', "two words", "", "$HOME").stdout == "two words||$HOME|"
    assert run("exit 7").returncode == 7
    assert run("kill -s PIPE $$").returncode == 128 + signal.SIGPIPE


def test_a_missing_extra_is_named(bare):
    report = bare.report("vulkan")
    if report["devices"]:
        pytest.skip("the system has a wgpu-native of its own")
    assert "phalanx[wgpu]" in report["reason"]


def test_the_extra_brings_vulkan(with_wgpu):
    assert with_wgpu.report("vulkan")["devices"]
    source = "import phalanx as px; print(px.sum(px.ones(5, device='vulkan')).item())"
    assert with_wgpu.output(with_wgpu.python, "-c", source) == "5.0\n"


def test_an_extra_may_be_anywhere_on_the_import_path(bare, with_wgpu):
    (bare.home / "more").mkdir()
    (bare.home / "more/wgpu").symlink_to(with_wgpu.packages / "wgpu")
    assert bare.report("vulkan", PYTHONPATH=str(bare.home / "more"))["devices"]
    source = "import phalanx as px; print(px.Device('vulkan').accelerator)"
    assert bare.output(bare.python, "-c", source, PYTHONPATH=str(bare.home / "more")) == "vulkan\n"


def test_an_extra_is_found_beside_a_package_that_was_imported_by_a_relative_path(with_wgpu):
    (with_wgpu.home / "deps").symlink_to(with_wgpu.packages)
    source = "import sys; sys.path.insert(0, 'deps'); import phalanx; print(phalanx.Device('vulkan'))"
    python = Path(sys.base_prefix) / "bin" / f"python3.{sys.version_info.minor}"
    assert with_wgpu.output(python, "-S", "-c", source) == "vulkan:0\n"


@pytest.mark.skipif(mpirun() is None or shutil.which("mpicxx") is None, reason="needs an MPI")
def test_one_command_gives_the_plug_in_for_mpi(bare):
    job = [*mpirun(), "-n", 2, bare.python, "-c", ALL_REDUCE]
    assert "phalanx build-mpi" in bare.run(*job).stderr
    plugin = bare.packages / "phalanx.libs/libphalanx_mpi.so"
    try:
        compiler = shutil.which("mpicxx.openmpi") or "mpicxx"
        (said,) = bare.output(bare.command, "build-mpi", "--compiler", compiler).splitlines()
        assert said.startswith(f"Built {plugin} for ")
        assert bare.output(*job) == "mpi 3\n"
    finally:
        plugin.unlink(missing_ok=True)
