"""Find columns by name or by position."""

import difflib
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence

from flashsom.messages import Message, Option
from flashsom.readers.options import Column, NameOrNumber, Options

_SPAN = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


class Columns:
    """A file's columns. `labels` names annotations in a format that has no names of its own."""

    def __init__(
        self,
        count: int,
        names: Sequence[str] | None,
        aliases: Sequence[str] = (),
        labels: Mapping[int, str] | None = None,
    ) -> None:
        self._count, self._named = count, names is not None
        self._names: dict[int, str] = {}
        self._positions: dict[str, int] = {}
        for j, name in (dict(enumerate(names or ())) | dict(labels or {})).items():
            base = " ".join(unicodedata.normalize("NFC", name).splitlines()).strip()
            base = unique = base or f"column {j + 1}"
            while unique in self._positions:
                unique = f"{base} (column {j + 1})" if unique == base else unique + "'"
            self._names[j], self._positions[unique] = unique, j
        self._asked: dict[int, str] = {}
        self._aliases = set(aliases) - self._positions.keys()
        self._positions = {alias: j for j, alias in enumerate(aliases)} | self._positions

    def label(self, j: int) -> str:
        return self._names.get(j, f"column {j + 1}")

    def feature_names(self, chosen: list[int]) -> list[str] | None:
        return [self.label(j) for j in chosen] if self._named else None

    def kept_names(self, chosen: list[int]) -> list[str] | None:
        """What later files are asked for: an alias where one was given, since names may change."""
        return [self._asked.get(j, self.label(j)) for j in chosen] if self._named else None

    def choose(self, usual: list[int], options: Options) -> list[int]:
        """The features' positions, given those that would be taken without options."""
        wanted = options.columns
        if wanted is None:
            chosen = usual
        elif not self._named and len(wanted) == len(usual) and all(type(c) is str for c in wanted):
            warnings.warn(
                f"The file names no columns. They are taken to be, in order: {listed(wanted)}.",
                stacklevel=2,
            )
            self._named, chosen = True, usual
            self._names |= dict(zip(usual, map(str, wanted), strict=True))
        else:
            chosen = self.find(wanted)
            if len(set(chosen)) < len(chosen):
                raise ValueError(Message(Option("columns"), " names a column twice."))
        excluded = set(self.find(options.exclude))
        return [j for j in chosen if j not in excluded]

    def find(self, wanted: Iterable[Column]) -> list[int]:
        return [j for column in wanted for j in self._find(column)]

    def _find(self, column: Column) -> Sequence[int]:
        if isinstance(column, int):
            if not -self._count <= column < self._count:
                raise ValueError(f"it has {self._count} columns, so none at position {column}.")
            return [column % self._count]
        name = unicodedata.normalize("NFC", column).strip()
        if name in self._aliases:
            self._asked[self._positions[name]] = name
        if name in self._positions:
            return [self._positions[name]]
        if f"{name}[0]" in self._positions:
            return [j for known, j in self._positions.items() if known.startswith(f"{name}[")]
        if isinstance(column, NameOrNumber):
            if span := _SPAN.fullmatch(name):
                first, last = int(span[1]), int(span[2] or span[1])
                if not 1 <= first <= last <= self._count:
                    raise ValueError(f"its columns are numbered 1-{self._count}, not {name}.")
                return range(first - 1, last)
            if "," in name:
                return self.find(map(NameOrNumber, name.split(",")))
        if (unnamed := re.fullmatch(r"column ([1-9][0-9]{0,8})", name)) and not self._named:
            return self._find(int(unnamed[1]) - 1)
        # Short names such as T and t differ by their case alone.
        alike = {j for known, j in self._positions.items() if loose_name(known) == loose_name(name)}
        if len(alike) == 1 and len(name) > 2:
            j = alike.pop()
            self._names[j] = name
            return [j]
        if not self._named:
            raise ValueError(f"it has no column {name!r}: its {self._count} columns have no names.")
        close = difflib.get_close_matches(name, list(self._positions)[:2000], n=1)
        guess = f"Is it {close[0]!r}? " if close else ""
        known = listed(self._names.values())
        raise ValueError(f"it has no column {name!r}. {guess}It has {known}.")


def loose_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def listed(names: Iterable[object], most: int = 20) -> str:
    items = [str(name) for name in names]
    return ", ".join(items[:most]) + (
        f" and {len(items) - most:,} more" if len(items) > most else ""
    )
