"""The names that are promised to users exist, and C++ and Python have the same ones."""

import inspect
import re
from pathlib import Path

import pytest

import phalanx as px

HEADERS = {
    path.name: re.sub(r"//.*", "", path.read_text())
    for path in (Path(__file__).resolve().parents[2] / "include/phalanx").rglob("*.hpp")
}
MODULES = [px, px.dist, px.fft, px.kernels, px.linalg, px.random]

# Beyond the Array API standard. A name is followed by the keywords that it takes, in their order.
PROMISED = {
    "": """accelerators() Device(text) devices() default_device() set_default_device float16 bfloat16 eval
        synchronize(device) explain scatter_add(x,indices,values,axis) set_matmul_mode(mode) erf
        load(path,device) save(path,value) capture(fn,pool) CapturePool(device) Fail() WaitAndRetry(seconds)
        CheckpointAndFail(callback) Error GpuError DriverError InvalidDevice NoAccelerator DeviceMismatch
        OutOfMemory BudgetExceeded LengthMismatch ShapeMismatch BlasError CompileFailed PtxCompileFailed
        InvalidState Unsupported FormatError""",
    "Accelerator": "CUDA ROCM VULKAN METAL CPU",
    "Device": "accelerator ordinal kind name memory counters()",
    "Counters": "kernels_launched kernels_compiled",
    "Array": "item() tolist() shape",
    "MemoryGuard": """set_budget(bytes) stats() reset_peak() empty_cache() reserve(bytes)
        add_hook(name,callback,priority) remove_hook(name) set_oom_policy(policy) pressure()
        on_pressure(callback) set_spill(host_bytes)""",
    "MemoryStats": """used_bytes reserved_bytes peak_bytes budget_bytes spilled_bytes device_free_bytes
        device_total_bytes allocations oom_recoveries""",
    "CapturePool": "seal()",
    "linalg": "lstsq lu_factor lu_solve solve_triangular LinAlgError",
    "random": "Generator(seed,stream,device)",
    "random.Generator": "uniform(shape,dtype) normal(shape,dtype) integers(low,high,shape,dtype) state",
    "dist": """init(timeout,transport) CommError CollectiveMismatch RemoteFailure NotDeclared PeerFailed
        Timeout Evicted""",
    "dist.CommunicationOperation": """ALL_REDUCE_SUM ALL_GATHER_EVEN ALL_GATHER_UNEVEN VARIABLE_ALL_TO_ALL
        SEND_RECEIVE BROADCAST BARRIER FAILURE_AGREEMENT""",
    "dist.Group": """rank size members timeout all_reduce_sum(x) all_reduce(x) reduce_scatter_sum(x)
        all_gather_even(x,axis) all_gather_uneven(x,axis) variable_all_to_all(x,send_counts,recv_counts)
        send(x,dst,tag) receive(src,tag) send_receive(x,dst,src) broadcast(x,root) barrier() agree(ok,reason)
        phase(name) subgroup(members) shrink() apply""",
    "dist.Vote": "failures",
    "dist.Manifest": "from_json(text)",
    "dist.Layout": "groups routes",
    "dist.Route": "send(x) receive()",
}

# What the other language says in its own idiom.
CPP_FOR_PYTHON = {
    "tolist": "to_vector",
    "T": "matrix_transpose",
    "mT": "matrix_transpose",
    "NamespaceInfo": "inspection",
    "EighResult": "EigResult",
}
PYTHON_FOR_CPP = {
    "version": px.__version__,
    "to_string": str,
    "update": px.Array.__iadd__,
    "load_safetensors": px.load,
    "parse_accelerator": px.Accelerator,
    "parse_communication_operation": px.dist.CommunicationOperation,
    "parse_dtype_kind": px.isdtype,
    "parse_language": px.kernels.Language,
    "parse_reduction": px.dist.Group.all_reduce,
    "dlpack_device": px.Array.__dlpack_device__,
    "to_dlpack": px.Array.__dlpack__,
    "to_legacy_dlpack": px.Array.__dlpack__,
}
# They deal in raw pointers.
ONLY_IN_CPP = {"wrap", "wrap_host", "native_memory", "native_stream"}


def folded(name):
    return name.replace("_", "").lower()


def python_names():
    names = set()
    for module in MODULES:
        for name in dir(module):
            value = getattr(module, name)
            names.add(name)
            if inspect.isclass(value) and not name.startswith("_"):
                names.update(getattr(value, "__members__", vars(value)))
    return {name for name in names if not name.startswith("_")}


def keywords_of(function):
    if inspect.isclass(function):
        ((text, *_),) = function.__init__.__nb_signature__
        return re.findall(r", (\w+):", text)
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


@pytest.mark.parametrize("owner", PROMISED)
def test_python_has_the_promised_names(owner):
    scope = px
    for part in filter(None, owner.split(".")):
        scope = getattr(scope, part)
    for entry in PROMISED[owner].split():
        name, *keywords = re.findall(r"\w+", entry)
        assert hasattr(scope, name), entry
        if "(" in entry:
            assert keywords_of(getattr(scope, name))[: len(keywords)] == keywords, entry


def test_cpp_has_each_name_of_python():
    words = {folded(word) for code in HEADERS.values() for word in re.findall(r"\w+", code)}
    assert {name for name in python_names() if folded(CPP_FOR_PYTHON.get(name, name)) not in words} == set()


def test_python_has_each_function_of_cpp():
    code = "".join(code for name, code in HEADERS.items() if not name.startswith("kernel"))
    functions = set(re.findall(r"^(?:\[\[nodiscard\]\]|void) [^(]*?(\w+)\(", code, re.MULTILINE))
    assert functions - python_names() == PYTHON_FOR_CPP.keys() | ONLY_IN_CPP


def test_each_header_exports_what_it_declares():
    for name, code in HEADERS.items():
        outside = re.sub(r"visibility push\(default\).*visibility pop", "", code, flags=re.DOTALL)
        assert "namespace" not in outside, name
