"""Shows the figures that `run.py --json` saved: as the run did, as a Markdown table, or as a chart."""

import argparse
from pathlib import Path

import chart
import targets
from report import Report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="the JSON file")
    parser.add_argument("--markdown", action="store_true", help="print the table of docs/performance.md")
    parser.add_argument("--chart", type=Path, help="also draw the ratios into this SVG file")
    options = parser.parse_args()
    try:
        report = Report.load(options.report)
        if options.chart:
            options.chart.write_text(chart.draw(report), encoding="utf-8")
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print(report.markdown() if options.markdown else report, "", *targets.verdicts(report), sep="\n")


if __name__ == "__main__":
    main()
