"""The figures of a run, and the table that shows them."""

import dataclasses
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from libraries import COMPILED_PEERS, EAGER_PEERS


@dataclass
class Row:
    moved_bytes: int | None = None
    # By library, for those whose result was right.
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    copy_gb_per_s: float | None = None

    @property
    def floor_us(self) -> float | None:
        return (
            self.moved_bytes / self.copy_gb_per_s / 1000 if self.moved_bytes and self.copy_gb_per_s else None
        )

    def over_floor(self) -> float | None:
        ours = self.microseconds("phalanx")
        return ours / self.floor_us if ours and self.floor_us else None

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
    processor: str
    threads: int
    rows: dict[str, Row]
    versions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @staticmethod
    def load(file: Path) -> "Report":
        """Raises OSError or ValueError."""
        try:
            fields = json.loads(file.read_bytes())
            return Report(**fields | {"rows": {name: Row(**row) for name, row in fields["rows"].items()}})
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(f"{file} is not what run.py --json writes: {error!r}") from error

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @property
    def rivals(self) -> list[str]:
        """The peers of this run that Phalanx is held to. On the CPU, the compilers are only reported."""
        held_to = EAGER_PEERS if self.device == "cpu" else EAGER_PEERS + COMPILED_PEERS
        return [library for library in self.versions if library in held_to]

    @property
    def hardware(self) -> str:
        if self.device == "cpu":
            return f"{self.threads} threads of {self.processor}"
        return self.versions.get("phalanx", "").partition(" on ")[2] or self.device

    @property
    def heading(self) -> str:
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        return f"{self.device}, scale {self.scale:g}, {self.threads} threads of {self.processor}: {versions}"

    def columns(self) -> dict[str, list[str]]:
        """The cells under each title. A column with no figure is left out."""
        rows = self.rows.values()
        columns = {"µs": list(self.rows), "floor": [microseconds(row.floor_us) for row in rows]}
        for library in self.versions:
            columns[library] = [microseconds(row.microseconds(library)) for row in rows]
        columns["ratio"] = [cell(row.ratio("phalanx", self.rivals), ".2f") for row in rows]
        if self.device == "cpu":
            columns["over compiled"] = [cell(row.ratio("phalanx", COMPILED_PEERS), ".2f") for row in rows]
        columns["over floor"] = [cell(row.over_floor(), ".2f") for row in rows]
        columns["vulkan/cuda"] = [cell(row.ratio("vulkan", ["phalanx"]), ".2f") for row in rows]
        for title, key, form, factor in [
            ("launches", "launches", ".0f", 1),
            ("extra KiB", "extra_bytes", ".0f", 1 / 1024),
            ("first ms", "first_call_s", ".0f", 1000),
            ("error", "error", ".0e", 1),
        ]:
            columns[title] = [cell(row.figures.get("phalanx", {}).get(key), form, factor) for row in rows]
        return {title: cells for title, cells in columns.items() if set(cells) != {"-"}}

    def markdown(self) -> str:
        """Without the first calls, which compete with other compiles, and the errors, which all passed."""
        columns = {
            title: cells for title, cells in self.columns().items() if title not in ("first ms", "error")
        }
        titles, *rows = lines_of(columns)
        lines = [titles, ["---", *["--:"] * (len(titles) - 1)], *rows]
        return "\n".join([self.heading, "", *(f"| {' | '.join(line)} |" for line in lines), "", *self.notes])

    def __str__(self) -> str:
        return "\n".join([self.heading, aligned(lines_of(self.columns())), *self.notes])


def lines_of(columns: dict[str, list[str]]) -> list[list[str]]:
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def microseconds(value: float | None) -> str:
    return cell(value, ".0f" if value and value >= 100 else ".1f")


def cell(value: float | None, form: str, factor: float = 1) -> str:
    return "-" if value is None else format(value * factor, form)


def aligned(lines: list[list[str]]) -> str:
    """The first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines
    )
