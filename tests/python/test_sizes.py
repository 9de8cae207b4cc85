"""Sizes as people type them, in each place that takes one."""

import sys

import pytest

import phalanx as px
from launching import finished, launcher

SIZES = {
    "0": 0,
    "0.0": 0,
    "1024": 1024,
    "1024 bytes": 1024,
    "1_000_000": 10**6,
    "1.5e9": 1_500_000_000,
    "2K": 2048,
    "512MiB": 512 << 20,
    "512Mi": 512 << 20,
    "2GB": 2 * 10**9,
    "+2gb": 2 * 10**9,
    "2 Gigabytes": 2 * 10**9,
    "2 GBytes": 2 * 10**9,
    "1 gibibyte": 1 << 30,
    "1.1GB": 1_100_000_000,
    "4.35 MB": 4_350_000,
    ".5G": 1 << 29,
    "1.5 GiB": 3 << 29,
    "1.5\xa0GIB": 3 << 29,
    "\ufeff 1.5\u202fGiB\r\n": 3 << 29,
    "1PB": 10**15,
    "0.0001kB": 1,
}
CAUSES = {
    " ": "it is empty",
    "-1": "it is negative",
    "1,5GB": "a comma could mark decimals or thousands",
    "1,024 MB": "a comma could mark decimals or thousands",
    "0.5": "needs a unit",
    "1.000": "needs a unit",
    "1e-3": "needs a unit",
    "50%": "'%' is not a unit",
    "2 gigs": "'gigs' is not a unit",
    "1 000 MB": "'000 mb' is not a unit",
    "2GB\0": r"'gb\x00' is not a unit",
    "nan": "does not start with a number",
    "inf": "does not start with a number",
    "GiB": "does not start with a number",
    "\udcff": "does not start with a number",
    "1e30": "too large",
    "1e999": "out of range",
}
PRINT_BUDGET = "print(px.default_device(), px.default_device().memory.stats().budget_bytes)"


def test_sizes_as_people_write_them():
    assert {text: px.parse_size(text) for text in SIZES} == SIZES


@pytest.mark.parametrize("text", CAUSES, ids=ascii)
def test_what_is_no_size(text):
    with pytest.raises(px.ValueError, match="is not a size") as caught:
        px.parse_size(text)
    assert CAUSES[text] in str(caught.value)


@pytest.mark.parametrize("form", ["{}\r", '"{}"', "'{}'\r"], ids=ascii)
def test_variables_as_a_file_of_them_leaves_them(run_python, form):
    settings = {"PHALANX_BUDGET": "1.5 GiB", "PHALANX_DEVICE": "CPU:0", "PHALANX_NUM_THREADS": ""}
    printed = run_python(PRINT_BUDGET, **{name: form.format(value) for name, value in settings.items()})
    assert printed == f"cpu:0 {3 << 29}"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("PHALANX_BUDGET", "is not a size"), ("PHALANX_DIRECT_READS", "is neither on nor off")],
)
def test_a_bad_value_in_the_environment_names_the_variable(run_python, name, cause):
    source = """
        try:
            px.ones(1).item()
            px.dist.init()
        except px.ValueError as error:
            print(error)
    """
    assert run_python(source, **{name: "2\udcffGB"}).startswith(rf"{name}: '2\xffGB' {cause}")


def test_flags_reach_the_ranks(bin_dir):
    start = launcher(bin_dir, 1, "--budget", "1.5 GiB\r", "--device", "CPU:0")
    result = finished(*start, sys.executable, "-c", f"import phalanx as px; {PRINT_BUDGET}")
    assert result.stdout == f"cpu:0 {3 << 29}\n", result.stderr
