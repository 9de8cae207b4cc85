"""The names that the stubs and the public headers declare."""

import ast
import re

# In a header, what starts a line belongs to a namespace, and what is indented to a type or a function.
DECLARATIONS = [
    r"(?:class|struct|enum class|concept|using) (\w+) [:={]",
    r"(?!template|static_assert)[\[\w][^(={]* (?!operator)(\w+)(?:\(| =|\{)",
    r"PHALANX_\w+\((?!operator)(\w+)",
]


def python_names(stub):
    """With the members of classes, but not of enums, which the manual spells as strings."""

    def names_in(scope):
        for node in scope.body:
            if isinstance(node, ast.AnnAssign):
                yield node.target.id
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield node.name
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                yield from names_in(node)

    return {name for name in names_in(ast.parse(stub)) if not name.startswith("_")}


def cpp_names(header):
    """Without the members of types, which the headers themselves document."""
    names, depth_in_detail = set(), 0
    for line in header.splitlines():
        code = line.partition("//")[0]
        if depth_in_detail or re.match(r"namespace [\w:]*detail \{", code):
            depth_in_detail += code.count("{") - code.count("}")
        else:
            names |= {found[1] for pattern in DECLARATIONS if (found := re.match(pattern, code))}
    return names
