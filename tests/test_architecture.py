"""The layers that docs/architecture.md lists."""

import ast
import re

from tests.conftest import ROOT


def layers():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    return {
        name: level for level, row in enumerate(rows) for name in re.findall(r"`(\w+)[/.]", row)
    }


def test_imports_point_down():
    level, package, upward = layers(), ROOT / "pathwaycli", []
    for path in set(package.rglob("*.py")) - set(package.glob("__*.py")):
        own = level[path.relative_to(package).parts[0].removesuffix(".py")]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("pathwaycli."):
                upward += [(path.name, node.module)] * (level[node.module.split(".")[1]] < own)
    assert not upward
