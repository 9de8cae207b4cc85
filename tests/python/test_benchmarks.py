"""The benchmarks' programs, checks and reports. No test here depends on how long anything takes."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import accuracy
import chart
import libraries
import phalanx as px
import targets
from launching import finished
from report import Report, Row
from workloads import ITEM_BYTES, STREAMING, workloads

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SMALL = workloads(0.001)


def assert_right(library, workload):
    pool = np.random.default_rng(0).standard_normal(workload.read, np.float32)
    inputs = library.inputs(workload, library.upload(pool))
    results = accuracy.results_of(library.function(workload.program)(*inputs))
    if workload.written:
        assert sum(result.nbytes for result in results) == workload.written * ITEM_BYTES[workload.dtype]
    samples = [library.sample(result, workload) for result in results]
    accuracy.verified_error(samples, accuracy.reference(workload, pool), workload.dtype)


@pytest.mark.parametrize("name", SMALL)
def test_each_workload_is_right_on_the_cpu(name):
    assert_right(libraries.Phalanx("cpu"), SMALL[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_each_workload_is_right_on_every_device(device, name):
    assert_right(libraries.Phalanx(str(device)), SMALL[name])


@pytest.mark.parametrize(("name", "evaluations"), [("gelu_bias", 1), ("stencil", 1), ("softmax", 2)])
def test_numexpr_gets_whole_expressions(name, evaluations):
    pytest.importorskip("numexpr")
    library, texts = libraries.Numexpr("cpu"), []
    evaluate = library.evaluate
    library.evaluate = lambda text, values: texts.append(text) or evaluate(text, values)
    assert_right(library, SMALL[name])
    assert len(texts) == evaluations


def test_the_reference_rounds_to_bfloat16_as_the_library_does():
    values = np.append(np.random.default_rng(0).standard_normal(999), [1 + 2**-8, 1 + 3 * 2**-8]).astype("f")
    rounded = px.astype(px.asarray(values, dtype=px.bfloat16, device="cpu"), px.float32)
    np.testing.assert_array_equal(accuracy.rounded(values, "bfloat16"), np.asarray(rounded))


@pytest.mark.parametrize("second", [np.full(4, 1.001), np.array([1, 1, 1, np.nan]), np.ones(3)])
def test_a_wrong_second_result_is_refused(second):
    with pytest.raises(ValueError, match="wrong result"):
        accuracy.verified_error([np.ones(4), second], [np.ones(4)] * 2, "float32")


def report_of(device, **times):
    """Each workload has the microseconds of Phalanx, PyTorch and JAX, and a floor of 100."""
    names = ["phalanx", "torch", "jax.jit"]
    rows = {
        workload: Row(10**5, {name: {"us": us} for name, us in zip(names, row, strict=True) if us}, 1)
        for workload, row in times.items()
    }
    return Report(device, 1, "a <processor>", 2, rows, dict.fromkeys(names, "1"))


def test_a_gpu_is_held_to_the_fastest_of_all_peers():
    report = report_of("cuda", add=(125, 100, 400), adam=(100, 800, 200), tiny_add=(7, 10, 40))
    assert [str(target) for target in targets.verdicts(report)] == [
        "MISSED  each streaming workload over the fastest peer, at most 1.1: add 1.25",
        "met     their geometric mean, at most 1: 0.791 over 2",
        "MISSED  the first eight over their floor, at most 1.2: add 1.25",
        "met     tiny_add over the fastest peer, at most 0.8: tiny_add 0.70",
    ]


def test_the_cpu_is_held_to_the_eager_peers_and_a_failure_is_not_a_pass():
    each, _ = targets.verdicts(report_of("cpu", add=(100, 400, 50), adam=(None, 100, 100)))
    assert str(each).startswith("partly")
    assert str(each).endswith("add 0.25; no figure for adam")


def test_the_chart_shows_wins_losses_and_failures():
    report = report_of("cpu", add=(100, 200, None), adam=(200, 100, None), rotary=(None, 100, None))
    svg = ElementTree.fromstring(chart.draw(report))
    win, loss = svg.findall("{*}rect")
    assert (win.get("fill"), loss.get("fill")) == (chart.FASTER, chart.SLOWER)
    assert win.get("width") == loss.get("width")
    assert {"0.50", "2.00", "no figure"} <= {text.text for text in svg.findall("{*}text")}


def test_a_run_can_be_shown_again_from_its_json(tmp_path):
    saved, first, again = tmp_path / "run.json", tmp_path / "first.svg", tmp_path / "again.svg"
    flags = ["--device", "cpu", "--scale", 0.001, "--only", "adam", "--peers", "numpy"]
    run = finished(sys.executable, BENCHMARKS / "run.py", *flags, "--json", saved, "--chart", first)
    assert run.returncode == 0, run.stdout + run.stderr
    assert json.loads(saved.read_text())["rows"]["adam"]["figures"].keys() == {"phalanx", "numpy"}
    shown = finished(sys.executable, BENCHMARKS / "show.py", saved, "--markdown", "--chart", again)
    assert "\n| adam | " in shown.stdout
    assert again.read_bytes() == first.read_bytes()


def test_the_streaming_workloads_are_larger_than_any_cache():
    assert all(workloads(1)[name].moved_bytes > 250e6 for name in STREAMING)
