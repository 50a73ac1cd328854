import doctest
import inspect
import re

import pytest

import flashsom
from flashsom import metrics, schedules

ESTIMATORS = [flashsom.SOM, flashsom.SOMClustering, flashsom.SOMClassifier, flashsom.SOMRegressor]
NAMED = [
    *ESTIMATORS,
    *(getattr(module, name) for module in (metrics, schedules) for name in module.__all__),
    schedules.Schedule.read,
    *dict.fromkeys(
        method
        for estimator in ESTIMATORS
        for name, method in inspect.getmembers(estimator, inspect.isroutine)
        if name[0] != "_" and method.__module__.startswith("flashsom")
    ),
]


def each(named):
    return pytest.mark.parametrize("named", named, ids=lambda named: named.__qualname__)


def listed(named, section):
    body = re.search(rf"(?s)\n{section}\n-+\n(.*?)(\n\n[\w ]+\n-+\n|$)", inspect.getdoc(named))
    heads = re.findall(r"(?m)^\**(\w[\w, ]*?)(?: : .*)?$", body[1] if body else "")
    return [name for head in heads for name in head.split(", ")]


@each(NAMED)
def test_help_lists_each_parameter_under_a_plain_signature(named):
    signature, text = inspect.signature(named), inspect.getdoc(named)
    assert listed(named, "Parameters") == [name for name in signature.parameters if name != "self"]
    assert ":" not in str(signature)
    assert "$" not in text
    assert inspect.isclass(named) or named.__name__ == "save" or "\nReturns\n" in text


@each(ESTIMATORS)
def test_help_lists_the_fitted_attributes_and_has_an_example(named):
    fitted = named().fit([[0, 1], [1, 0], [2, 2], [3, 1]], [0, 0, 1, 1])
    found = {name for name in dir(fitted) if re.fullmatch(r"[a-z]\w*_", name)}
    assert set(listed(named, "Attributes")) - {"feature_names_in_"} == found - {"map_"}
    assert ">>>" in named.__doc__


@each([named for named in NAMED if ">>>" in (named.__doc__ or "")])
def test_examples_give_what_they_show(named):
    example = doctest.DocTestParser().get_doctest(named.__doc__, {}, named.__qualname__, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0
