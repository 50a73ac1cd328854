"""The options of `flashsom.read`, checked once."""

import codecs
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, Self

from flashsom.messages import Message, Option

if TYPE_CHECKING:
    from flashsom.coordinates import Coordinates

Column = str | int
Level = str | int | float


class NameOrNumber(str):
    """Typed on a command line: a name or, if no column has it, `9` or `14-18` counted from 1."""


@dataclass(frozen=True)
class Options:
    columns: tuple[Column, ...] | None = None
    exclude: tuple[Column, ...] = ()
    missing: tuple[str | float, ...] = ()
    real: tuple[float, ...] = ()
    lines: tuple[int, int] | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | Literal["auto"] | None = "auto"
    sheet: str | int | None = None
    encoding: str | None = None
    array: str | None = None
    layer: str | None = None
    obsm: str | None = None
    variable: tuple[str, ...] = ()
    # Each column with its levels, if they are settled.
    categorical: tuple[tuple[Column, tuple[Level, ...] | None], ...] = ()
    # Each column with the unit in log(1 + x / unit).
    log: tuple[tuple[Column, float], ...] = ()
    cofactor: float | None = None
    compensate: bool = True
    zero_based: bool | None = None
    n_features: int | None = None
    verbatim: bool | tuple[str, ...] = False
    # Not for users: the count of features of the trained map that a file is read for.
    _map_features: int | None = None
    # Whether the rows train that map further, and the cells that fields are aligned to.
    _trains: bool = False
    _coordinates: "Coordinates | None" = None
    # The dimension that a field's rows run along, if it has it.
    _along: str | None = None
    # False where annotations are not wanted, for formats that can leave them unread.
    _annotated: bool = True

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        if unknown := sorted(given.keys() - set(known)):
            public = ", ".join(name for name in known if not name.startswith("_"))
            raise TypeError(f"Unknown option {unknown[0]!r}. The options are {public}.")
        values = {key: value for key, value in given.items() if value is not None}
        for key in values.keys() & {"columns", "exclude"}:
            values[key] = tuple(_column(key, item) for item in _items(values[key]))
        if "missing" in values:
            values["missing"] = tuple(
                float(item) if isinstance(item, Real) else str(item).strip()
                for item in _items(values["missing"])
                if item == item  # NaN is always missing, and has no place in a map file's JSON.
            )
        if "real" in values:
            values["real"] = tuple(map(float, _items(values["real"])))
        if "lines" in values:
            values["lines"] = _lines(values["lines"])
        if isinstance(values.get("verbatim"), Iterable):
            values["verbatim"] = tuple(map(str, _items(values["verbatim"])))
        if "header" in given:
            values["header"] = _header(given["header"])
        if "separator" in values:
            values["separator"] = _separator(values["separator"])
        if values.get("decimal") not in (None, ".", ","):
            raise ValueError(
                Message(Option("decimal"), f" must be '.' or ',', not {values['decimal']!r}.")
            )
        if "cofactor" in values:
            values["cofactor"] = _above_zero("cofactor", values["cofactor"])
        if "variable" in values:
            values["variable"] = tuple(dict.fromkeys(map(str, _items(values["variable"]))))
        if "categorical" in values:
            pairs = _pairs("categorical", values["categorical"], None)
            values["categorical"] = tuple((column, _levels(own)) for column, own in pairs)
        if "log" in values:
            pairs = [_with_unit(*pair) for pair in _pairs("log", values["log"], 1)]
            values["log"] = tuple((column, _above_zero("log", unit)) for column, unit in pairs)
        for one, other in (("layer", "obsm"), ("log", "cofactor")):
            if values.get(one) and values.get(other):
                raise ValueError(
                    Message("Give ", Option(one), " or ", Option(other), ", not both.")
                )
        if "encoding" in values:
            try:
                "".encode(codecs.lookup(values["encoding"]).name)
            except LookupError:
                raise ValueError(
                    Message(Option("encoding"), f" {values['encoding']!r} is unknown.")
                ) from None
        return cls(**values)

    def is_verbatim(self, name: str) -> bool:
        return name in self.verbatim if isinstance(self.verbatim, tuple) else bool(self.verbatim)

    @property
    def map_features(self) -> int | None:
        return self._map_features

    @property
    def lines_above(self) -> int:
        return self.header if isinstance(self.header, int) else 0

    @property
    def missing_words(self) -> set[str]:
        return {item for item in self.missing if isinstance(item, str)}

    @property
    def missing_codes(self) -> list[float]:
        """The entries of `missing` that are numbers, however they were given."""
        codes = []
        for item in self.missing:
            try:
                codes.append(float(str(item).replace(",", ".")))
            except ValueError:
                continue
        return codes

    def kept(self, columns: list[Column] | None) -> dict[str, Any]:
        """What a map file keeps, so that later files are read in the same way."""
        kept = {
            "columns": columns,
            "missing": list(self.missing) or None,
            "real": list(self.real) or None,
            "layer": self.layer,
            "obsm": self.obsm,
            "cofactor": self.cofactor,
            "compensate": None if self.compensate else False,
            "zero_based": self.zero_based,
            "n_features": self.n_features,
        }
        return {key: value for key, value in kept.items() if value is not None}


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _column(option: str, item: Any) -> Column:
    if isinstance(item, str):
        return item
    if isinstance(item, Integral) and not isinstance(item, bool):
        return int(item)
    raise TypeError(
        Message(Option(option), f" takes names, or positions counted from 0, not {item!r}.")
    )


def _pairs(option: str, value: Any, usual: Any) -> list[tuple[Column, Any]]:
    """Columns, or a mapping from columns to a setting for each."""
    pairs = value.items() if isinstance(value, Mapping) else [(v, usual) for v in _items(value)]
    return [(_column(option, column), setting) for column, setting in pairs]


def _with_unit(column: Column, unit: Any) -> tuple[Column, Any]:
    """A command line spells a column and its unit as `dose=0.001`."""
    if isinstance(column, NameOrNumber) and "=" in column:
        name, _, number = column.rpartition("=")
        with suppress(ValueError):
            return NameOrNumber(name), float(number)
    return column, unit


def as_level(cell: Any) -> Level:
    """A category as JSON holds it, with whole numbers as such."""
    if isinstance(cell, bool) or type(cell).__name__ == "bool":
        return bool(cell)
    if isinstance(cell, Integral):
        return int(cell)
    if isinstance(cell, Real) and math.isfinite(cell):
        return int(float(cell)) if float(cell).is_integer() else float(cell)
    return str(cell)


def _levels(value: Any) -> tuple[Level, ...] | None:
    return None if value is None else tuple(map(as_level, _items(value))) or None


def _above_zero(option: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(Message(Option(option), f" must be above 0, not {value!r}."))
    return float(value)


def _header(value: Any) -> int | Literal["auto"] | None:
    if value is None or value is False:
        return None
    if value is True:
        return 0
    if value == "auto":
        return "auto"
    if isinstance(value, Integral) and int(value) >= 0:
        return int(value)
    raise ValueError(
        Message(
            Option("header"),
            f" must be the number of lines above the header, None or 'auto', not {value!r}.",
        )
    )


def _lines(value: Any) -> tuple[int, int]:
    ends = [str(end) for end in (value.split("-") if isinstance(value, str) else _items(value))]
    if len(ends) == 2 and all(map(str.isdecimal, ends)) and 0 < int(ends[0]) <= int(ends[1]):
        return int(ends[0]), int(ends[1])
    raise ValueError(
        Message(Option("lines"), f" must be a first and a last line, as in '2-11', not {value!r}.")
    )


def _separator(value: Any) -> str:
    mark = {"tab": "\t", r"\t": "\t", "space": " ", r"\s+": " "}.get(value, value)
    if not (isinstance(mark, str) and len(mark) == 1 and mark.isascii() and mark not in '"\r\n'):
        raise ValueError(
            Message(
                Option("separator"), f" must be one character, 'tab' or 'space', not {value!r}."
            )
        )
    return mark
