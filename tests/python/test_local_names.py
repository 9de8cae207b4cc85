"""A folder's sources are compiled together, so a name that is local to one must not catch another's call."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("include", "src", "cli", "python/src")
LOCAL = re.compile(r"^namespace \{\n(.*?)^\}  // namespace$", re.S | re.M)
TEXT = re.compile(r'R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|//[^\n]*', re.S)
FUNCTION = re.compile(r"^(?!using|template|static_assert)[\w\[][^=(\n]*[ &*](\w+)\(", re.M)


def functions(code):
    return set(FUNCTION.findall(TEXT.sub("", code)))


def caught_calls(sources, shared):
    """Takes the code of one folder's files by name, and the functions that headers declare."""
    local = {name: functions("".join(LOCAL.findall(code))) for name, code in sources.items()}
    return [
        f"{function} of {owner} is called in {name}"
        for owner in sources
        for name, code in sources.items()
        if name != owner
        for function in local[owner] & (shared | local[name])
        if re.search(rf"(?<![\w.:>]){function}\(", TEXT.sub("", code))
    ]


def test_a_call_that_would_be_caught_is_found():
    sources = {"a.cpp": "namespace {\nint sum(long x);\n}  // namespace\n", "b.cpp": "int y = sum(1L);\n"}
    assert caught_calls(sources, {"sum"}) == ["sum of a.cpp is called in b.cpp"]


def test_no_local_function_takes_a_name_that_a_neighbour_calls():
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.[ch]pp")]
    shared = set().union(*(functions(path.read_text()) for path in files if path.suffix == ".hpp"))
    by_folder = defaultdict(dict)
    for path in files:
        if path.suffix == ".cpp" and "hwy/foreach_target.h" not in (code := path.read_text()):
            by_folder[path.parent][str(path.relative_to(ROOT))] = code
    assert len(by_folder) > 20
    assert [call for sources in by_folder.values() for call in caught_calls(sources, shared)] == []
