"""`phalanx build-mpi`. tests/wheel runs a job on the plug-in that it builds for a wheel."""

import os
import shutil
import signal

import pytest

from launching import finished, started

PLUGIN = "libphalanx_mpi.so"
needs_mpi = pytest.mark.skipif(shutil.which("mpicxx") is None, reason="needs mpicxx")


@pytest.fixture
def command(bin_dir, tmp_path):
    """A copy, so that no plug-in lies beside it."""
    (tmp_path / "program").mkdir()
    return [shutil.copy(bin_dir / "phalanx", tmp_path / "program"), "build-mpi"]


@pytest.fixture
def build(command, tmp_path):
    def run(*words, **variables):
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), **variables}
        return finished(*command, *words, env=environment, cwd=tmp_path)

    return run


@pytest.fixture
def compiler(tmp_path):
    """Makes one of a shell's script, in which $out is the file to write."""

    def make(script):
        file = tmp_path / "my mpicxx"
        file.write_text(
            f'#!/bin/sh\nfor word; do [ "$last" = -o ] && out=$word; last=$word; done\n{script}\n'
        )
        file.chmod(0o755)
        return ["--compiler", file]

    return make


@needs_mpi
def test_outside_a_wheel_it_goes_to_the_users_folder_and_is_found_there(build, tmp_path):
    folder = tmp_path / "home/.local/share/phalanx"
    (said,) = build().stdout.splitlines()
    assert said.startswith(f"Built {folder / PLUGIN} for ")
    assert os.listdir(folder) == [PLUGIN]


@needs_mpi
def test_a_file_that_would_not_be_found_comes_with_the_variable(build, tmp_path):
    name = "-new $HOME; 'folder'/a b.so"
    result = build(f"--output={name}")
    assert "set PHALANX_MPI_LIBRARY" in result.stdout, result.stderr
    assert (tmp_path / name).is_file()


def test_flags_reach_the_compiler_as_typed(build, compiler):
    flags = ["-I/two words", "$HOME", "", "[a,b]", "--", "-o"]
    result = build(*compiler(r'printf "%s\n" "$@"'), "--", *flags)
    assert result.stdout.splitlines()[-len(flags) :] == flags


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ('echo half >"$out"; echo no mpi.h >&2; exit 3', "no mpi.h\nphalanx: build-mpi: "),
        ("kill -s KILL $$", "was ended by signal 9"),
        ("", "does not load"),
        ('echo text >"$out"', "does not load"),
        ('cc -shared -xc /dev/null -o "$out"', "has no function"),
    ],
)
def test_a_failure_keeps_the_earlier_plug_in(build, compiler, tmp_path, script, cause):
    folder = tmp_path / "data/phalanx"
    folder.mkdir(parents=True)
    (folder / PLUGIN).write_text("earlier")
    result = build(*compiler(script), XDG_DATA_HOME=str(folder.parent))
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [(PLUGIN, "earlier")]


def test_an_interrupt_leaves_nothing(command, compiler, tmp_path):
    with started(*command, *compiler("echo begun; sleep 100"), "-o", f"{tmp_path}/out/") as process:
        assert process.stdout.readline() == "begun\n"
        assert os.listdir(tmp_path / "out")
        process.terminate()
        # The streams stay open for as long as the compiler or its child lives.
        process.communicate(timeout=60)
    assert process.returncode == 128 + signal.SIGTERM
    assert os.listdir(tmp_path / "out") == []


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--compiler", "./absent"], 127, "--compiler; cannot run './absent'"),
        (["--output", "pipe"], 2, "is not a regular file"),
        (["--output", "pipe/a.so"], 1, "cannot write in"),
        (["-lmpi"], 2, "-lmpi"),
    ],
)
def test_bad_words_are_explained(build, tmp_path, words, status, cause):
    os.mkfifo(tmp_path / "pipe")
    result = build(*words)
    assert result.returncode == status
    assert cause in result.stderr


def test_without_a_home_it_asks_for_a_file(build):
    result = build(HOME="")
    assert result.returncode == 1
    assert "--output" in result.stderr
