"""The figures of a run, and the table that shows them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from libraries import COMPILED_PEERS


@dataclass
class Row:
    # By library, for those whose result was right.
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    copy_gb_per_s: float | None = None
    floor_us: float | None = None

    def microseconds(self, library: str) -> float | None:
        return self.figures.get(library, {}).get("us")

    def ratio(self, library: str, peers: Iterable[str]) -> float | None:
        """The time of `library` over that of the fastest of `peers`."""
        ours = self.microseconds(library)
        theirs = [time for time in map(self.microseconds, peers) if time]
        return ours / min(theirs) if ours and theirs else None


@dataclass
class Report:
    device: str
    scale: float
    rows: dict[str, Row]
    versions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        libraries = list(self.versions)
        lines = [
            ["µs", "floor", *libraries, "ratio", "vulkan/cuda", "launches", "extra KiB", "first ms", "error"]
        ]
        for name, row in self.rows.items():
            ours = row.figures.get("phalanx", {})
            times = [cell(time, ".1f") for time in (row.floor_us, *map(row.microseconds, libraries))]
            costs = [
                cell(ours.get("launches"), ".0f"),
                cell(ours.get("extra_bytes"), ".0f", 1 / 1024),
                cell(ours.get("first_call_s"), ".0f", 1000),
                cell(ours.get("error"), ".0e"),
            ]
            ratios = [row.ratio("phalanx", COMPILED_PEERS), row.ratio("vulkan", ["phalanx"])]
            lines.append([name, *times, *(cell(ratio, ".2f") for ratio in ratios), *costs])
        heading = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        return "\n".join([f"{self.device}, scale {self.scale:g}: {heading}", aligned(lines), *self.notes])


def cell(value: float | None, form: str, factor: float = 1) -> str:
    return "-" if value is None else format(value * factor, form)


def aligned(lines: list[list[str]]) -> str:
    """The first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines
    )
