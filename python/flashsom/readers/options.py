"""The options of `flashsom.read`, checked once."""

import codecs
import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, Self

from flashsom.messages import Message, Option

Column = str | int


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
    cofactor: float | None = None
    compensate: bool = True
    zero_based: bool | None = None
    n_features: int | None = None
    verbatim: bool | tuple[str, ...] = False
    # Not for users: the count of features of the trained map that a file is read for.
    _map_features: int | None = None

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
            if not (
                isinstance(values["cofactor"], Real) and 0 < float(values["cofactor"]) < math.inf
            ):
                raise ValueError(
                    Message(Option("cofactor"), f" must be above 0, not {values['cofactor']!r}.")
                )
            values["cofactor"] = float(values["cofactor"])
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
