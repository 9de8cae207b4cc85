"""Draws Phalanx's time over that of the fastest peer as an SVG. The same report gives the same bytes."""

import math
import statistics
from html import escape

from report import Report, Row, microseconds
from workloads import STREAMING

# Middle tones, which read on white and on black. The background is left clear.
INK, FASTER, SLOWER = "#757d87", "#2f81f7", "#e0620d"
# A ratio this close to 1 is within the noise of a run.
LEVEL = 1.02
WIDTH, TOP, ROW = 720, 78, 18
NAMES_END, PLOT_START, PLOT_END, TIME_END, PEER_START = 104, 146, 474, 574, 592


class Axis:
    """Logarithmic, so that twice as fast and twice as slow are bars of one length."""

    def __init__(self, ratios: list[float]) -> None:
        self.low = math.floor(math.log2(min(*ratios, 0.5)))
        self.high = math.ceil(math.log2(max(*ratios, 2)))

    def x(self, ratio: float) -> float:
        return PLOT_START + (PLOT_END - PLOT_START) * (math.log2(ratio) - self.low) / (self.high - self.low)

    def grid(self, bottom: float) -> list[str]:
        marks = []
        for power in range(self.low, self.high + 1):
            x, opacity = self.x(2**power), 1 if power == 0 else 0.2
            marks.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="{INK}" opacity="{opacity}"/>')
            marks.append(text(x, bottom + 14, f"1/{2**-power}" if power < 0 else str(2**power), "middle"))
        return marks


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:g}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def bar(axis: Axis, top: float, ratio: float) -> list[str]:
    colour = SLOWER if ratio > LEVEL else FASTER if ratio < 1 / LEVEL else INK
    start, end = sorted([axis.x(1), axis.x(ratio)])
    x, anchor = (end + 4, "start") if ratio >= 1 else (start - 4, "end")
    return [
        f'<rect x="{start:.1f}" y="{top + 3}" width="{end - start:.1f}" height="12" fill="{colour}"/>',
        text(x, top + 13, f"{ratio:.2f}", anchor, f' fill="{colour}"'),
    ]


def times(row: Row, peers: list[str], baseline: float) -> list[str]:
    fastest = min(peers, key=lambda peer: row.microseconds(peer) or math.inf)
    return [
        text(TIME_END, baseline, microseconds(row.microseconds("phalanx")), "end"),
        text(PEER_START, baseline, f"{microseconds(row.microseconds(fastest))} {fastest}"),
    ]


def draw(report: Report) -> str:
    """Raises ValueError if no workload has a time for both Phalanx and a peer."""
    rows = {name: row for name, row in report.rows.items() if name != "copy"}
    ratios = {name: ratio for name, row in rows.items() if (ratio := row.ratio("phalanx", report.rivals))}
    if not ratios:
        raise ValueError("there is nothing to draw: no workload was timed in both Phalanx and a peer")
    axis, bottom = Axis(list(ratios.values())), TOP + ROW * len(rows)
    title = "Phalanx's time over the fastest peer's"
    if streaming := [ratios[name] for name in STREAMING if name in ratios]:
        title += f": geometric mean {statistics.geometric_mean(streaming):.2f} when streaming"
    marks = [
        text(8, 20, title, style=' font-size="14" font-weight="600"'),
        text(8, 39, f"{report.hardware}, beside {', '.join(report.rivals)}"),
        text(axis.x(1) - 6, TOP - 8, "← faster", "end", f' fill="{FASTER}"'),
        text(axis.x(1) + 6, TOP - 8, "slower →", style=f' fill="{SLOWER}"'),
        text(TIME_END, TOP - 8, "Phalanx, µs", "end"),
        text(PEER_START, TOP - 8, "fastest peer, µs"),
        *axis.grid(bottom),
    ]
    for index, (name, row) in enumerate(rows.items()):
        top = TOP + ROW * index
        marks.append(text(NAMES_END, top + 13, name, "end"))
        if name in ratios:
            marks += [*bar(axis, top, ratios[name]), *times(row, report.rivals, top + 13)]
        else:
            marks.append(text(axis.x(1) + 4, top + 13, "no figure"))
    height = bottom + 24
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" font-size="12"'
        f' fill="{INK}">'
    )
    return "\n".join([opening, f"<title>{escape(title)}</title>", *marks, "</svg>\n"])
