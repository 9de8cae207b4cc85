"""Reads the Markdown pages of the repository: their blocks, links and anchors."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, *sorted(ROOT.glob("examples/*/README.md")), ROOT / "benchmarks/README.md"]

FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
PRINTED = {
    "python": re.compile(r"^ *print\(.*\)  # (.*)$", re.MULTILINE),
    "cpp": re.compile(r"std::cout <<.*;  // (.*)$", re.MULTILINE),
}


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    source: str
    lead: str  # The paragraph before it.
    output: str | None  # What the page says that it prints.

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def blocks_of(page):
    """A `text` block that directly follows a program is its output, and no block of its own."""
    text = page.read_text()
    fences = list(FENCE.finditer(text))
    assert len(re.findall("```|~~~", text)) == 2 * len(fences), f"{page} has a fence that is not understood"
    while fences:
        fence = fences.pop(0)
        language, source, output = fence[2], body(fence), None
        if language in PRINTED:
            if fences and fences[0][2] == "text" and text[fence.end() : fences[0].start()].isspace():
                output = body(fences.pop(0))
            elif comments := PRINTED[language].findall(source):
                output = "\n".join(comments)
        before = text[: fence.start()]
        lead = before.rstrip().rpartition("\n\n")[2]
        yield Block(page, before.count("\n") + 1, language, source, lead, output)


def body(fence):
    return re.sub(f"^{fence[1]}", "", fence[3], flags=re.MULTILINE)


def prose(page):
    return FENCE.sub("", page.read_text())


def inline_code(page):
    return re.findall(r"`([^`]+)`", prose(page))


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose(page)))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_as_stated(printed, stated):
    """`...` stands for any text within a line."""
    return re.fullmatch(".*".join(map(re.escape, stated.strip().split("..."))), printed.strip()) is not None
