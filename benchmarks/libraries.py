"""Phalanx and its peers behind one interface. A library is imported when its object is made."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np

import numexpr_program
from accuracy import results_of, sample
from numpy_primitives import Primitives
from workloads import HostArray, Program, Workload


class Library:
    """NumPy, and the defaults for the others. `device` is "cpu", "cuda" or "cuda:N"."""

    # How many processes share the compiling for a GPU and for the CPU, on a host of 16 cores.
    gpu_processes = cpu_processes = 1

    def __init__(self, device: str) -> None:
        self.xp: Any = Primitives(np, "scipy.special")
        self.version = np.__version__

    def upload(self, host: HostArray) -> Any:
        return np.array(host)

    def download(self, result: Any) -> HostArray:
        return np.asarray(result)

    def sample(self, result: Any, workload: Workload) -> HostArray:
        """What is checked of a result. Halves are widened, since NumPy has no bfloat16."""
        part = sample(result, workload.along)
        return self.download(part if workload.dtype == "float32" else self.xp.astype(part, self.xp.float32))

    def inputs(self, workload: Workload, pool: Any) -> list[Any]:
        """New arrays, cut on the device from the uploaded pool. They are ready when this returns."""
        xp, dtype = self.xp, getattr(self.xp, workload.dtype)
        made = []
        for operand, place in workload.places():
            flat = self.started(xp.copy(xp.astype(operand.values(pool[place]), dtype)))
            made.append(xp.reshape(flat, operand.shape))
        self.wait(made)
        return made

    def started(self, array: Any) -> Any:
        return array

    def release(self) -> None:
        """Gives cached memory back, since all libraries share the device."""

    def function(self, program: Program) -> Program:
        """A function of the inputs that starts all of the program's work, and need not wait for it."""
        return functools.partial(program, self.xp)

    def wait(self, result: Any) -> None:
        """Returns when the call that gave `result`, and all before it, are done."""

    def launches(self) -> int | None:
        """The kernels launched so far, if the library counts them."""
        return None

    def compiles(self) -> int:
        """The kernels compiled so far, or 0 if the library does not count them."""
        return 0

    def extra_bytes(self, call: Callable[[], Any]) -> int | None:
        """The memory that a call takes beyond its inputs and its result, if the library can tell."""
        return None


class Numexpr(Library):
    def __init__(self, device: str) -> None:
        import numexpr

        super().__init__(device)
        self.evaluate, self.version = numexpr.evaluate, numexpr.__version__

    def function(self, program: Program) -> Program:
        return numexpr_program.Translated(program, self.xp, self.evaluate)


class Phalanx(Library):
    gpu_processes = 3

    def __init__(self, device: str) -> None:
        import phalanx

        self.xp = phalanx
        self.device = phalanx.Device(device)
        self.version = f"{phalanx.__version__} on {self.device.name}"

    def upload(self, host: HostArray) -> Any:
        return self.xp.asarray(host, device=self.device)

    def started(self, array: Any) -> Any:
        self.xp.eval(array)
        return array

    def function(self, program: Program) -> Program:
        xp, evaluate = self.xp, self.xp.eval

        def call(*inputs: Any) -> Any:
            result = program(xp, *inputs)
            if type(result) is tuple:
                evaluate(*result)
            else:
                evaluate(result)
            return result

        return call

    def wait(self, result: Any) -> None:
        self.xp.synchronize(self.device)

    def launches(self) -> int:
        return self.device.counters().kernels_launched

    def compiles(self) -> int:
        return self.device.counters().kernels_compiled

    def extra_bytes(self, call: Callable[[], Any]) -> int:
        memory = self.device.memory
        self.wait(None)
        memory.empty_cache()
        memory.reset_peak()
        before = memory.stats()
        result = call()
        self.wait(result)
        written = sum(int(array.nbytes) for array in results_of(result))
        return max(0, memory.stats().peak_bytes - before.reserved_bytes - written)


class PhalanxVulkan(Phalanx):
    """The same card through Vulkan."""

    gpu_processes = 2

    def __init__(self, device: str) -> None:
        import phalanx

        name = phalanx.Device(device).name
        same = [
            d for d in phalanx.devices() if d.accelerator == phalanx.Accelerator.VULKAN and d.name == name
        ]
        if not same:
            raise RuntimeError(f"Vulkan does not find {name}")
        super().__init__(str(same[0]))

    def release(self) -> None:
        self.device.memory.empty_cache()


class Torch(Library):
    def __init__(self, device: str) -> None:
        import torch

        import torch_primitives

        self.torch, self.xp, self.version = torch, torch_primitives, str(torch.__version__)
        self.device = torch.device(device)
        torch.set_float32_matmul_precision("highest")
        torch.set_grad_enabled(False)

    def upload(self, host: HostArray) -> Any:
        return self.torch.tensor(host, device=self.device)

    def download(self, result: Any) -> HostArray:
        return np.asarray(result.cpu())

    def release(self) -> None:
        if self.device.type == "cuda":
            self.torch.cuda.empty_cache()

    def wait(self, result: Any) -> None:
        if self.device.type == "cuda":
            self.torch.cuda.synchronize(self.device)


class TorchCompile(Torch):
    gpu_processes, cpu_processes = 3, 10
    tuning: tuple[str, ...] = ()

    def __init__(self, device: str) -> None:
        # Each process would otherwise start a pool of compilers, one for each core.
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        super().__init__(device)

    def function(self, program: Program) -> Program:
        options = dict.fromkeys(self.tuning, True) or None
        compiled = self.torch.compile(program, fullgraph=True, dynamic=False, options=options)
        return functools.partial(compiled, self.xp)


class TorchTuned(TorchCompile):
    """The searches of "max-autotune", less that of matmul, which is slow and ends at cuBLAS in float32."""

    gpu_processes = 6
    tuning = ("max_autotune_pointwise", "coordinate_descent_tuning")


class CuPy(Library):
    gpu_processes = 2

    def __init__(self, device: str) -> None:
        os.environ["CUPY_TF32"] = "0"
        import cupy

        self.xp, self.version = Primitives(cupy, "cupyx.scipy.special"), cupy.__version__
        self.device = cupy.cuda.Device(ordinal(device))
        self.device.use()

    def upload(self, host: HostArray) -> Any:
        return self.xp.asarray(host)

    def download(self, result: Any) -> HostArray:
        return np.asarray(self.xp.asnumpy(result))

    def release(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()

    def wait(self, result: Any) -> None:
        self.device.synchronize()


class Jax(Library):
    gpu_processes, cpu_processes = 3, 2

    def __init__(self, device: str) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        self.jax, self.version = jax, jax.__version__
        self.xp = Primitives(jax.numpy, "jax.scipy.special")
        jax.config.update("jax_default_matmul_precision", "highest")
        self.device = jax.devices(device.partition(":")[0])[ordinal(device)]

    def upload(self, host: HostArray) -> Any:
        return self.jax.device_put(np.array(host), self.device).block_until_ready()

    def function(self, program: Program) -> Program:
        compiled: Program = self.jax.jit(super().function(program))
        return compiled

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)


def ordinal(device: str) -> int:
    return int(device.partition(":")[2] or 0)


LIBRARIES: dict[str, type[Library]] = {
    "phalanx": Phalanx,
    "vulkan": PhalanxVulkan,
    "numpy": Library,
    "numexpr": Numexpr,
    "torch": Torch,
    "cupy": CuPy,
    "torch.compile": TorchCompile,
    "torch.tuned": TorchTuned,
    "jax.jit": Jax,
}
COMPILED_PEERS = ("torch.compile", "torch.tuned", "jax.jit")
EAGER_PEERS = ("numpy", "numexpr", "torch", "cupy")
