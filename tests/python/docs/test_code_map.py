import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
PACKAGE = ROOT / "python" / "flashsom"


def test_the_code_map_lists_every_module_below_those_that_it_imports():
    table = (ROOT / "docs" / "code-map.md").read_text("utf-8").split("| Step |")[1].split("\n\n")[0]
    rank = {
        name: i
        for i, line in enumerate(table.splitlines()[2:])
        for name in re.findall(r"`(\w+)/?`", line.split("|")[2])
    }
    files = {p: Path(p.relative_to(PACKAGE).parts[0]).stem for p in PACKAGE.rglob("*.py")}
    assert {*files.values(), "_core"} == set(rank)
    for path, module in files.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    name = f"{getattr(node, 'module', '')}.{alias.name}".strip(".")
                    top, used, *_ = [*name.split("."), "__init__"]
                    if top == "flashsom":
                        assert rank.get(used, rank["__init__"]) <= rank[module], (path, name)
