"""Messages that name options as values, so that each interface can spell them in its own way."""

from collections.abc import Callable
from typing import NamedTuple, Self


class Option(NamedTuple):
    """A keyword of the library, which is also a flag of the command line. `...` is no value."""

    name: str
    value: object = ...

    def __str__(self) -> str:
        return f"`{self.name}`" if self.value is ... else f"`{self.name}={self.value!r}`"


class Message(str):
    """Words and options in a line. As a string, it spells the options as Python's keywords.

    It serves as the text of any exception or warning, and takes in the message of one as a part:
    `ValueError(Message(f"{path}: ", error, " Give ", Option("header", 0), "."))`.
    """

    parts: list[str | Option]

    def __new__(cls, *pieces: object) -> Self:
        parts = [part for piece in pieces for part in _parts(piece)]
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def spelled(self, spell: Callable[[Option], str]) -> str:
        return "".join(spell(part) if isinstance(part, Option) else part for part in self.parts)


def _parts(piece: object) -> list[str | Option]:
    if isinstance(piece, Exception) and piece.args and isinstance(piece.args[0], Message):
        piece = piece.args[0]
    if isinstance(piece, Message):
        return piece.parts
    return [piece if isinstance(piece, Option) else str(piece)]


def advice(problem: str, *ways: Option | Message) -> Message:
    """The problem, and the options of which any one settles it."""
    joined = [part for way in ways for part in (", or ", way)]
    return Message(f"{problem}. Give ", *joined[1:], ".")
