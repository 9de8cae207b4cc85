"""The example's Lloyd iteration in PyTorch, in the usual ways of writing each half."""

import statistics
import time
from typing import Any

import torch

from kmeans_result import Clustering
from workloads import HostArray


def nearest_by_product(points: Any, centres: Any) -> Any:
    return torch.addmm((centres * centres).sum(1), points, centres.T, alpha=-2).argmin(1)


def nearest_by_broadcast(points: Any, centres: Any) -> Any:
    return (points[:, None, :] - centres).square().sum(-1).argmin(1)


def sums_by_index_add(points: Any, labels: Any, centres: Any) -> Any:
    return torch.zeros_like(centres).index_add_(0, labels, points)


def sums_by_one_hot(points: Any, labels: Any, centres: Any) -> Any:
    return (labels[:, None] == torch.arange(len(centres), device=labels.device)).to(points.dtype).T @ points


# Whether to compile, and the two halves. Eager broadcasting would store points x centres x width values.
VARIANTS: dict[str, tuple[bool, Any, Any]] = {
    "torch, index_add": (False, nearest_by_product, sums_by_index_add),
    "torch, one-hot": (False, nearest_by_product, sums_by_one_hot),
    "torch.compile, index_add": (True, nearest_by_broadcast, sums_by_index_add),
    "torch.compile, one-hot": (True, nearest_by_broadcast, sums_by_one_hot),
}


def lloyd(variant: str, host_points: HostArray, start: HostArray, iterations: int, device: str) -> Clustering:
    compiled, nearest, sums = VARIANTS[variant]
    if compiled:
        nearest, sums = (torch.compile(half, fullgraph=True, dynamic=False) for half in (nearest, sums))
    torch.set_float32_matmul_precision("highest")
    points, centres = torch.tensor(host_points, device=device), torch.tensor(start, device=device)
    if points.is_cuda:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(points.device)

    labels, times = nearest(points, centres), []
    for _ in range(iterations):
        began = time.perf_counter()
        # bincount cannot be compiled, and is faster than the atomic additions that could.
        sizes = torch.bincount(labels, minlength=len(centres))[:, None]
        centres = torch.where(sizes > 0, sums(points, labels, centres) / sizes, centres)
        previous, labels = labels, nearest(points, centres)
        moved = (labels != previous).sum().item()
        times.append((time.perf_counter() - began) * 1000)
        if moved == 0:
            break
    peak = torch.cuda.max_memory_allocated(points.device) / 2**20 if points.is_cuda else None
    return Clustering(centres.cpu().numpy(), labels.cpu().numpy(), statistics.median(times), peak)
