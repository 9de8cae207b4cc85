"""Runs the examples of the README and the manual, and checks their links and their coverage.

python  A whole program, run in an empty folder with the CPU as its default device. If its first line is a
        comment with `phalanx run` or `mpirun`, it is started so. It may name the device "vulkan" or "cuda";
        without a GPU, the latter is the fake one.
cpp     Likewise. It is linked with the built library. Its `int main()` has no `return`.
json    A manifest. If the paragraph before it names a file, the programs of that page can read it.
sh      It is parsed but not run, since it installs, builds or needs the reader's files.

What a program prints must equal the `text` block right after it, or else the comments that end its lines with
`print` or `std::cout`. There, `...` stands for anything. A `text` block on its own, or a `cmake` block, is
not run.
"""

import importlib.util
import os
import re
import shlex
import shutil
import sys
from collections import defaultdict

import pytest

import phalanx as px
from launching import finished, mpirun
from manual import MANUAL, PAGES, ROOT, anchors, blocks_of, inline_code, is_as_stated, links
from public_names import cpp_names, python_names

BLOCKS = [block for page in PAGES for block in blocks_of(page)]
OPTIONAL_PACKAGES = {"cupy", "mpi4py", "scipy", "sklearn", "torch"}
GPU_PACKAGES = {"cupy", "torch"}
INCLUDE = re.compile(r"^#include .*\n", re.MULTILINE)
MAIN = "int main() {"
PRODUCT = ("src/**/*.?pp", "cli/*.?pp", "plugins/**/*.?pp", "python/src/*.?pp", "python/phalanx/*.py")


def written_in(*languages):
    return [block for block in BLOCKS if block.language in languages]


def page_name(page):
    return str(page.relative_to(ROOT))


def has_device(name):
    """A run under a sanitizer names its devices, to keep the drivers out."""
    if name not in (os.environ.get("PHALANX_TEST_DEVICES") or name):
        return False
    return any(str(device.accelerator) == name for device in px.devices())


def environment_for(block, bin_dir, folder):
    """Skips the test if the block needs what this machine lacks."""
    packages = OPTIONAL_PACKAGES & set(re.findall(r"^(?:import|from) (\w+)", block.source, re.MULTILINE))
    for package in sorted(packages):
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"{block} needs {package}")
    environment = {**os.environ, "PHALANX_DEVICE": "cpu"}
    if '"vulkan"' in block.source and not has_device("vulkan"):
        pytest.skip(f"{block} needs Vulkan")
    if '"cuda"' in block.source and not has_device("cuda"):
        fake = bin_dir / "libphalanx_fake_gpu.so"
        if packages & GPU_PACKAGES or not fake.exists():
            pytest.skip(f"{block} needs CUDA")
        environment |= {f"PHALANX_{name}_LIBRARY": str(fake) for name in ("CUDA", "NVRTC", "CUBLASLT")}
        environment["PHALANX_CACHE_DIR"] = str(folder / "kernels")
    return environment


def launcher_for(block, bin_dir):
    """The words that its first line puts before the program."""
    if found := re.match(r"(?:#|//) phalanx (run .* --) ", block.source):
        return [bin_dir / "phalanx", *found[1].split()]
    if found := re.match(r"(?:#|//) mpirun (-n \d+) ", block.source):
        if mpirun() is None:
            pytest.skip(f"{block} needs MPI")
        return [*mpirun(), *found[1].split()]
    return []


def check_program(block, program, bin_dir, folder):
    for data in written_in("json"):
        if data.page == block.page and (name := re.search(r"`(\w+\.json)`", data.lead)):
            (folder / name[1]).write_text(data.source)
    environment = environment_for(block, bin_dir, folder)
    result = finished(*launcher_for(block, bin_dir), *program, cwd=folder, env=environment)
    assert result.returncode == 0, f"{block} failed:\n{result.stderr}"
    assert is_as_stated(result.stdout, block.output or ""), (
        f"{block} printed:\n{result.stdout}\nbut the page says:\n{block.output}"
    )


def place_and_devices(block):
    """So that a run with `-k cuda` takes the examples for CUDA."""
    return "-".join([str(block), *(name for name in ("cuda", "vulkan") if f'"{name}"' in block.source)])


@pytest.mark.parametrize("block", written_in("python"), ids=place_and_devices)
def test_a_python_example(block, bin_dir, tmp_path):
    (tmp_path / "example.py").write_text(block.source)
    check_program(block, [sys.executable, "example.py"], bin_dir, tmp_path)


def cpp_batches():
    """Blocks with the same includes are compiled together, so that none can borrow another's."""
    batches = defaultdict(list)
    for block in written_in("cpp"):
        batches["".join(INCLUDE.findall(block.source))].append(block)
    return list(batches.values())


def as_one_program(blocks):
    """Its argument is the number of the block to run."""
    parts = INCLUDE.findall(blocks[0].source)
    for number, block in enumerate(blocks):
        assert MAIN in block.source, f"{block} is not a whole program"
        body = INCLUDE.sub("\n", block.source).replace(MAIN, "void run_example() {")
        parts.append(f'namespace example{number} {{\n#line {block.line + 1} "{block.page}"\n{body}}}\n')
    calls = "".join(f"if (number == {n}) example{n}::run_example();\n" for n in range(len(blocks)))
    main = f"int main(int, char** argv) {{\nconst int number = std::atoi(argv[1]);\n{calls}}}\n"
    return "".join(parts) + "#include <cstdlib>\n" + main


@pytest.mark.parametrize("blocks", cpp_batches(), ids=lambda blocks: "+".join(map(str, blocks)))
def test_the_cpp_examples(blocks, bin_dir, tmp_path):
    cache, libraries = bin_dir.parent / "CMakeCache.txt", bin_dir.parent / "lib"
    if not cache.exists():
        pytest.skip(f"{bin_dir.parent} is not a build folder")
    compiler, flags = (
        re.search(rf"^CMAKE_CXX_{name}:\w+=(.*)$", cache.read_text(), re.MULTILINE)[1]
        for name in ("COMPILER", "FLAGS")
    )
    source, program = tmp_path / "examples.cpp", tmp_path / "examples"
    source.write_text(as_one_program(blocks))
    built = finished(
        *(compiler, *shlex.split(flags), "-std=c++20", "-Wall", "-Wextra", "-Werror", "-I", ROOT / "include"),
        *(source, "-o", program, "-L", libraries, "-lphalanx", f"-Wl,-rpath,{libraries}"),
    )
    assert built.returncode == 0, built.stderr
    for number, block in enumerate(blocks):
        check_program(block, [program, number], bin_dir, tmp_path)


@pytest.mark.parametrize("block", written_in("json"), ids=str)
def test_a_manifest(block):
    manifest = px.dist.Manifest.from_json(block.source)
    assert px.dist.Manifest.from_json(manifest.to_json()) == manifest


@pytest.mark.parametrize("block", written_in("sh"), ids=str)
def test_shell_commands_parse(block):
    result = finished(shutil.which("bash"), "-n", given=block.source)
    assert result.returncode == 0, result.stderr


def test_every_block_names_its_language():
    """Or a program could go unrun."""
    known = written_in("python", "cpp", "json", "sh", "cmake", "text")
    assert [str(block) for block in BLOCKS if block not in known] == []


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    broken = []
    for link in links(page):
        if not link.startswith("https://"):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(link)
    assert broken == []


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_the_files_that_a_page_names_exist(page):
    code = [*inline_code(page), *(block.source for block in written_in("sh") if block.page == page)]
    folders = "benchmarks|cli|cmake|docs|examples|include|plugins|python|scripts|src|tests"
    paths = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.-]*", " ".join(code))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert {page_name(page) for page in MANUAL} - listed == {"README.md"}


def words_in_code():
    code = [text for page in MANUAL for text in inline_code(page)]
    code += [block.source for block in BLOCKS if block.page in MANUAL]
    return set(re.findall(r"(?:-D)?(\w+)", " ".join(code)))


def sources(*patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in sorted(ROOT.glob(pattern)))


def test_every_variable_and_option_is_documented():
    variables = set(re.findall(r'"(PHALANX_\w+)"', sources(*PRODUCT)))
    options = set(re.findall(r"^option\((\w+)", sources("CMakeLists.txt"), re.MULTILINE))
    assert {"PHALANX_DEVICE", "PHALANX_CUDA"} <= variables | options
    assert (variables | options) - words_in_code() == set()


def test_every_documented_variable_exists():
    code = sources(*PRODUCT, "CMakeLists.txt", "tests/python/*.py")
    documented = {word for word in words_in_code() if word.startswith("PHALANX_")}
    assert documented - set(re.findall(r"PHALANX_\w+", code)) == set()


def test_every_python_name_is_documented():
    """test_package.py checks that the stubs match the module."""
    names = python_names(sources("python/phalanx/*.pyi"))
    assert {"erf", "Group", "all_reduce_sum", "peak_bytes", "lstsq", "pi"} <= names
    assert names - words_in_code() == set()


def test_every_cpp_name_is_documented():
    names = cpp_names(sources("include/phalanx/*.hpp"))
    assert {"Shape", "native_stream", "subgroup_sum", "subgroup_shuffle", "kMaxRank", "Float"} <= names
    assert names - words_in_code() == set()


def test_every_command_and_flag_is_documented(bin_dir):
    usage = finished(bin_dir / "phalanx", "--help").stdout
    commands = re.findall(r"^  (\w[\w-]*)", usage.lower().partition("subcommands:")[2], re.MULTILINE)
    assert "run" in commands
    usage += "".join(finished(bin_dir / "phalanx", command, "--help").stdout for command in commands)
    wanted = {f"phalanx {command}" for command in commands} | set(re.findall(r"--\w[\w-]*", usage))
    manual = "".join(page.read_text() for page in MANUAL)
    assert {words for words in wanted if words not in manual} == set()


def test_a_wrong_output_is_noticed():
    assert is_as_stated("cuda:1 has 3\n", "cuda:... has 3")
    assert not is_as_stated("cuda:1 has 30\n", "cuda:... has 3")
    assert not is_as_stated("3\n4\n", "3")
    assert not is_as_stated("3\n", "")
