"""The project's speed targets, and whether a run met them."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from report import Report, Row
from workloads import CLASSIC, STREAMING


@dataclass(frozen=True)
class Target:
    what: str
    limit: float
    # By case. None for one that was asked for and has no figure.
    figures: Mapping[str, float | None]
    # Whether the limit is on the geometric mean, and not on each case.
    mean: bool = False

    def __str__(self) -> str:
        known = {name: figure for name, figure in self.figures.items() if figure is not None}
        if self.mean:
            mean = statistics.geometric_mean(known.values())
            met, details = mean <= self.limit, f"{mean:.3f} over {len(known)}"
        else:
            ranked = sorted(known, key=known.__getitem__, reverse=True)
            over = [name for name in ranked if known[name] > self.limit]
            met, details = not over, ", ".join(f"{name} {known[name]:.2f}" for name in over or ranked[:1])
        if missing := [name for name in self.figures if name not in known]:
            details += f"; no figure for {', '.join(missing)}"
        verdict = "MISSED" if not met else "partly" if missing else "met"
        return f"{verdict:6}  {self.what}, at most {self.limit:g}: {details}"


def verdicts(report: Report) -> list[Target]:
    """The targets that this run has figures for."""

    def each(names: Sequence[str], figure: Callable[[Row], float | None]) -> dict[str, float | None]:
        return {name: figure(report.rows[name]) for name in names if name in report.rows}

    def over(peers: Sequence[str], names: Sequence[str], library: str = "phalanx") -> dict[str, float | None]:
        return each(names, lambda row: row.ratio(library, peers))

    streaming = over(report.rivals, STREAMING)
    if report.device == "cpu":
        rivals = f"the fastest of {', '.join(report.rivals)}"
        listed = [
            Target(f"each streaming workload over {rivals}", 1, streaming),
            Target("their geometric mean", 0.5, streaming, mean=True),
        ]
    else:
        listed = [
            Target("each streaming workload over the fastest peer", 1.1, streaming),
            Target("their geometric mean", 1, streaming, mean=True),
            Target("the first eight over their floor", 1.2, each(CLASSIC, Row.over_floor)),
            Target("nearest over torch.compile", 0.5, over(["torch.compile"], ["nearest"])),
            Target("nearest over torch.tuned", 0.5, over(["torch.tuned"], ["nearest"])),
            Target("tiny_add over the fastest peer", 0.8, over(report.rivals, ["tiny_add"])),
            Target("tiny_gelu over the fastest peer", 0.4, over(report.rivals, ["tiny_gelu"])),
            Target("each streaming workload, Vulkan over CUDA", 1.15, over(["phalanx"], STREAMING, "vulkan")),
        ]
    return [target for target in listed if any(target.figures.values())]
