"""Times float32 matmul in each mode beside PyTorch in one run, with the errors against float64.

Exits with 1 if a split product is less accurate than a plain one. Without PyTorch, it times Phalanx alone.
"""

import argparse
import functools
import importlib
import importlib.util
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import phalanx as px
from linalg import Host, milliseconds

BATCH = 10
"""Calls between two waits for the device."""
CHECKED_ROWS = 256


def datasets(side: int) -> dict[str, Host]:
    """Each is a stack of the two operands."""
    generator = np.random.default_rng(0)
    normal = generator.standard_normal((2, side, side), dtype=np.float32)
    return {
        "normal": normal,
        "positive": generator.random(normal.shape, dtype=np.float32),
        "widely scaled": np.ldexp(normal, generator.integers(-20, 21, normal.shape, dtype=np.int32)),
    }


def by_phalanx(mode: str, device: px.Device, pair: Host) -> Callable[[int], Any]:
    a, b = (px.asarray(each, device=device) for each in pair)

    def multiply(times: int) -> px.Array:
        px.set_matmul_mode(mode)
        for _ in range(times):
            px.eval(result := a @ b)
        px.synchronize(device)
        return result

    return multiply


def by_torch(torch: Any, tf32: bool, pair: Host) -> Callable[[int], Any]:
    a, b = torch.from_numpy(pair).cuda()

    def multiply(times: int) -> Any:
        torch.set_float32_matmul_precision("high" if tf32 else "highest")
        for _ in range(times):
            result = a @ b
        torch.cuda.synchronize()
        return result

    return multiply


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default=str(px.default_device()))
    parser.add_argument("--side", type=int, default=4096, help="of the matrices")
    parser.add_argument("--json", type=Path, help="also writes the rows to this file")
    options = parser.parse_args()
    device = px.Device(options.device)
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None

    methods: dict[str, Callable[[Host], Callable[[int], Any]]] = {}
    if torch and device.accelerator != px.Accelerator.CPU and torch.cuda.is_available():
        methods["PyTorch"] = functools.partial(by_torch, torch, False)
        methods["PyTorch, tf32"] = functools.partial(by_torch, torch, True)
    methods |= {mode: functools.partial(by_phalanx, mode, device) for mode in ("plain", "split", "tf32")}

    data = datasets(options.side)
    checked = slice(None, None, max(options.side // CHECKED_ROWS, 1))
    errors: dict[str, dict[str, float]] = {name: {} for name in methods}
    for kind, pair in data.items():
        exact = pair[0, checked].astype(np.float64) @ pair[1].astype(np.float64)
        for name, prepare in methods.items():
            rows = prepare(pair)(1)[checked]
            result = np.asarray(rows if isinstance(rows, px.Array) else rows.cpu())
            errors[name][kind] = float(np.linalg.norm(result - exact) / np.linalg.norm(exact))
    calls = [functools.partial(prepare(data["normal"]), BATCH) for prepare in methods.values()]
    times = {name: 1e3 * ms / BATCH for name, ms in zip(methods, milliseconds(list(calls), 1), strict=True)}

    first = next(iter(methods))
    print(f"{device.name}, {options.side} cubed; errors are relative, in the Frobenius norm\n")
    print(f"| method | µs | rate over {first} | {' | '.join(data)} |\n|---|--:|--:|{'--:|' * len(data)}")
    for name, time in times.items():
        cells = " | ".join(f"{error:.1e}" for error in errors[name].values())
        print(f"| {name} | {time:.0f} | {times[first] / time:.2f} | {cells} |")
    if options.json:
        table = [{"method": name, "us": time, "errors": errors[name]} for name, time in times.items()]
        options.json.write_text(json.dumps(table, indent=1))
    return 0 if all(errors["split"][kind] <= errors["plain"][kind] for kind in data) else 1


if __name__ == "__main__":
    sys.exit(main())
