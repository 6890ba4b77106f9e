"""Benchmarks hand scripts to `duebell shell` as strings, where no linter sees that a module has moved."""

import ast
import pkgutil
import re
from pathlib import Path

import benchmarks

IMPORT = re.compile(r"^ *from ([\w.]+) import ([\w, ]+)$", re.MULTILINE)


def test_every_import_in_an_embedded_script_resolves():
    imports = {
        f"{module}.{name.split()[0]}"
        for path in Path(benchmarks.__file__).parent.rglob("*.py")
        if not {".peers", ".released"} & set(path.parts)  # What a benchmark has installed.
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for module, names in IMPORT.findall(node.value)
        for name in names.split(",")
    }
    assert imports
    for name in sorted(imports):
        pkgutil.resolve_name(name)
