"""What each k-means program reports."""

from dataclasses import dataclass

from workloads import HostArray


@dataclass
class Clustering:
    centres: HostArray
    labels: HostArray
    ms_per_iteration: float
    # Of the rank that took the most, where the library can tell.
    peak_mib: float | None
    budget_mib: float | None = None
