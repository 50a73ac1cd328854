import ast
import re
from pathlib import Path

from flashsom import SOM

ROOT = Path(__file__).parents[3]
PACKAGE = ROOT / "python" / "flashsom"
PAGE = (ROOT / "docs" / "code-map.md").read_text("utf-8")
STEPS = PAGE.split("| Step |")[1].split("\n\n")[0].splitlines()[2:]
RANKS = {
    tuple(name.split("/")): rank
    for rank, line in enumerate(STEPS)
    for name in re.findall(r"`([\w/]*\w)/?`", line.split("|")[2])
}
MODULES = {path: path.relative_to(PACKAGE).with_suffix("").parts for path in PACKAGE.rglob("*.py")}


def entry(parts):
    """The most specific name in the table that covers a module."""
    return max((name for name in RANKS if tuple(parts[: len(name)]) == name), key=len, default=None)


def test_the_code_map_lists_every_module_below_those_that_it_imports():
    assert {*map(entry, MODULES.values()), ("_core",)} == set(RANKS)
    for path, module in MODULES.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    top, *used = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                    shown = module == ("notebook",) and used[:1] == ["plot"]
                    if top == "flashsom" and not shown:
                        assert RANKS[entry(used) or ("__init__",)] <= RANKS[entry(module)], path


def test_no_other_module_reaches_into_the_private_parts_of_a_som():
    private = {name for name in [*vars(SOM), *SOM.__annotations__] if re.match("_[a-z]", name)}
    for path in MODULES.keys() - {PACKAGE / "som.py"}:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                assert node.attr not in private, (path, node.lineno)
