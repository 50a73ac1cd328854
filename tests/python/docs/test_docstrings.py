"""Every public name explains itself in `help()`, and its examples are right."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

NumpyDocString = pytest.importorskip("numpydoc.docscrape").NumpyDocString
validate = pytest.importorskip("numpydoc.validate").validate

LISTED = runpy.run_path(str(Path(__file__).parents[3] / "docs" / "site" / "public_names.py"))
PUBLIC = {name: each for name, each in LISTED["PUBLIC"].items() if callable(each)}
ESTIMATORS = [name for name in PUBLIC if hasattr(PUBLIC[name], "fit")]

# numpydoc's codes. The sections are known and in order, and the summary is one line. The
# parameters are those of the signature, each with a type and a text. A result has its section.
CHECKS = {"GL06", "GL07", "GL08", "SS01", "SS06", "PR01", "PR02", "PR03", "PR04", "PR07", "RT01"}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_covers_the_parameters_and_the_result(name):
    checks = CHECKS | {"EX01"} if name in ESTIMATORS else CHECKS
    assert [text for code, text in validate(name)["errors"] if code in checks] == []
    assert not re.search(r"(?m)^\s*\$\w", PUBLIC[name].__doc__), "a shared text is not filled in"


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_docstring_lists_the_fitted_attributes(name):
    fitted = PUBLIC[name]().fit([[0, 1], [1, 0], [2, 2], [3, 1]], [0, 0, 1, 1])
    found = {each for each in dir(fitted) if re.fullmatch(r"[a-z]\w*_", each)}
    entries = NumpyDocString(inspect.getdoc(PUBLIC[name]))["Attributes"]
    listed = {each for entry in entries for each in entry.name.split(", ")}
    assert listed - {"feature_names_in_"} == found - {"map_"}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_signature_is_readable(name):
    signature = inspect.signature(PUBLIC[name])
    parts = [*map(str, signature.parameters.values()), str(signature.replace(parameters=[]))]
    assert [part for part in parts if len(part) > 100 or re.search(r"\._[a-z]|at 0x", part)] == []


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in (PUBLIC[name].__doc__ or "")])
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(example).failed == 0
    plt.close("all")
