"""Numbers as people write them: decimal commas, groups of thousands, currencies, percentages."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from flashsom.messages import Message, Option, advice

MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"])

_MISSING_NUMBERS = frozenset([word.lower() for word in MISSING] + ["none", "-nan"])
# Minus signs and dashes, the spaces and apostrophes that group digits, and full-width forms.
_PLAIN = str.maketrans(
    "\u2212\u2013\xa0\u202f\u2009\u2019" + "".join(map(chr, range(0xFF01, 0xFF5F))),
    "--   '" + "".join(map(chr, range(0x21, 0x7F))),
    "\u200b\u200e\u200f\ufeff",
)
_DRESSED = re.compile(r"'?(\()?([-+]?)[$€£¥]? ?([-+]?[.,]?\d[-+\d.,' eE]*?) ?([$€£¥%]?)(?(1)\))")
# Without a decimal mark or a full exponent, 12D3 is more likely a code than a number.
_FORTRAN = re.compile(r"([.,]\d*|\d(?=.[-+]\d\d))[dD](?=[-+]?\d+\Z)")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_FORMS = {
    mark: re.compile(
        rf"[-+]?(\d+(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?"
        rf"|[-+]?[1-9]\d{{0,2}}(?P<group>[{other}' ])(\d{{2,3}}(?P=group))*\d{{3}}(\{mark}\d*)?"
    )
    for mark, other in (".,", ",.")
}
_SIMPLE = {mark: re.compile(rf"-?[0-9]+(?:\{mark}[0-9]+)?") for mark in ".,"}
_LONGEST = 400
_VOTES = 200


def is_missing(cell: str) -> bool:
    """Whether a cell of a numeric column is one of the usual words for no value."""
    return cell.strip().lower() in _MISSING_NUMBERS


def with_e(cell: str) -> str:
    """Fortran's 1.0D+03 as 1.0e+03, and any other cell as it is."""
    return _FORTRAN.sub(r"\1e", cell)


# The same cells of the first lines are looked at for the separator, the header and the mark.
@lru_cache(1 << 13)
def parse(cell: str, decimal: str) -> float | None:
    """The cell's value with that decimal mark, or None if it is not a number."""
    if _SIMPLE[decimal].fullmatch(cell):
        return float(cell.replace(",", "."))
    cell = with_e((cell if cell.isascii() else cell.translate(_PLAIN)).strip())
    dressed = _DRESSED.fullmatch(cell) if len(cell) <= _LONGEST else None
    if not dressed:
        return float(cell) if cell.isascii() and _INFINITY.fullmatch(cell) else None
    bracket, sign, digits, unit = dressed.groups()
    if digits.endswith("-") and not sign:
        sign, digits = "-", digits[:-1]
    form = _FORMS[decimal].fullmatch(sign + digits)
    if not form:
        return None
    value = float(form[0].replace(form["group"] or " ", "").replace(decimal, "."))
    value = value / 100 if unit == "%" else value
    return -value if bracket else value


def any_value(cell: str) -> float | None:
    """The cell's value under whichever decimal mark makes it a number."""
    value = parse(cell, ".")
    return parse(cell, ",") if value is None else value


def is_number(cell: str) -> bool:
    return any_value(cell) is not None


def is_value(cell: str) -> bool:
    return is_number(cell) or is_missing(cell)


def decimal_mark(cells: Iterable[str], usual: str | None) -> str | None:
    """The mark that the cells prove, or None when they read the same with both.

    Cells such as 1,234 prove nothing. When all are so, the file's `usual` mark is taken if they
    use it, and otherwise the user is asked.
    """
    votes: Counter[str] = Counter()
    unsure = None
    for cell in cells:
        if cell.isascii() and "." not in cell and "," not in cell:
            continue
        point, comma = parse(cell, "."), parse(cell, ",")
        if (point is None) != (comma is None):
            votes["." if comma is None else ","] += 1
            if votes.total() == _VOTES:
                break
        elif point != comma and (not unsure or (usual and usual in unsure and usual not in cell)):
            unsure = cell
    if votes:
        return max(".,", key=votes.__getitem__)
    if unsure is None or (usual and usual in unsure):
        return unsure and usual
    raise AmbiguousNumberError(unsure)


class AmbiguousNumberError(ValueError):
    def __init__(self, cell: str) -> None:
        self.cell = cell
        ways = (Message(Option("decimal", mark), f" for {parse(cell, mark):g}") for mark in ".,")
        super().__init__(advice(f"{cell!r} can be read in two ways", *ways))
