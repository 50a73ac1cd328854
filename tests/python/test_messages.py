"""Options in a message are values: Python and the command line each spell them their way."""

import pickle
import sys

import pytest

from flashsom.cli.terminal import complain
from flashsom.messages import Message, Option

QUOTE = '"' if sys.platform == "win32" else "'"


@pytest.mark.parametrize(
    ("option", "keyword", "flag"),
    [
        (Option("n_features"), "`n_features`", "--n-features"),
        (Option("header", 0), "`header=0`", "--header 0"),
        (Option("header", None), "`header=None`", "--header none"),
        (Option("compensate", False), "`compensate=False`", "--no-compensate"),
        (Option("missing", -200), "`missing=-200`", "--missing -200"),
        (Option("missing", "-x"), "`missing='-x'`", "--missing=-x"),
        (Option("exclude", "a `b`"), "`exclude='a `b`'`", f"--exclude {QUOTE}a `b`{QUOTE}"),
        (Option("decimal", ","), "`decimal=','`", f"--decimal {QUOTE},{QUOTE}"),
    ],
)
def test_an_option_survives_wrapping_and_pickling(option, keyword, flag, capsys):
    inner = ValueError(Message("give ", option))
    error = pickle.loads(pickle.dumps(ValueError(Message("a.csv: ", inner, "."))))
    assert str(error) == f"a.csv: give {keyword}."
    complain("error", error)
    assert capsys.readouterr().err == f"flashsom: error: a.csv: give {flag}.\n"


def test_a_name_from_a_file_is_not_taken_for_an_option(capsys):
    complain("error", ValueError("it has no column '`header`'."))
    assert "'`header`'" in capsys.readouterr().err
