"""The parameters of `SOM` as flags."""

import argparse
import re
from functools import partial
from pathlib import Path

_SCHEDULES = {
    "linear": "Linear",
    "geometric": "Geometric",
    "inverse": "InverseTime",
    "exponential": "Exponential",
}


def add_map_flags(train: argparse.ArgumentParser) -> None:
    from flashsom.choices import CHOICES

    add = train.add_argument_group(
        "the map (where there is a choice, the first is the default)"
    ).add_argument

    words = {name: ", ".join(values) for name, values in CHOICES.items()}

    def choice(name: str) -> None:
        add(f"--{name}", choices=CHOICES[name], metavar="NAME", help=words[name])

    add("--shape", type=_shape, metavar="ROWSxCOLS", help="such as 20x30 (default: from the data)")
    choice("lattice")
    choice("boundary")
    choice("neighborhood")
    choice("metric")
    add(
        "--scale",
        type=partial(_scale, CHOICES["scale"]),
        help=f"{words['scale']}, none, or one divisor per feature: 1,10,2.5. Give none when the "
        "columns share a unit, as pixels and transformed markers do",
    )
    add("--init", help=f"{words['init']}, or a map file whose weights are the start")
    add("--n-trials", type=int, metavar="N", help="candidates for --init trials (default: 16)")
    choice("algorithm")
    add("--epochs", type=_epochs, metavar="N", help="full passes over the data")
    add(
        "--subsample",
        action=argparse.BooleanOptionalAction,
        help="batch: early epochs on a sample of large data, or not (default: unless --epochs)",
    )
    add(
        "--sigma",
        type=_schedule,
        metavar="START,END",
        help="neighbourhood radius: 2 (constant), 5,0.5 (geometric), one value per epoch, "
        "linear:5,0.5, inverse:5,0.5 or exponential:START,TAU",
    )
    add("--learning-rate", type=_schedule, metavar="START,END", help="the same forms; online only")
    add(
        "--shuffle",
        action=argparse.BooleanOptionalAction,
        help="online: a new order each epoch, or not",
    )
    add(
        "--warm-start",
        type=Path,
        metavar="MAP",
        help="go on from this map, with its parameters, shape and scale, but not its clusters",
    )
    add(
        "--random-state",
        "--seed",
        type=int,
        metavar="N",
        help="the seed, for the same map each time",
    )
    add(
        "--verbose",
        action=argparse.BooleanOptionalAction,
        help="always or never show a progress bar",
    )


def _numbers(text: str, expected: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}") from None


def _shape(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)\s*[xX×,]\s*(\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected rows and columns such as 20x30, not {text!r}")
    return int(sides[1]), int(sides[2])


def _scale(words: tuple[str, ...], text: str) -> str | list[float] | None:
    if text.lower() == "none":
        return None
    return text if text in words else _numbers(text, f"{', '.join(words)}, none or numbers")


def _epochs(text: str) -> float:
    return int(text) if text.isdecimal() else _numbers(text.replace(",", "."), "a number")[0]


def _schedule(text: str) -> object:
    name, _, rest = text.rpartition(":")
    values = _numbers(rest, "numbers such as 5,0.5")
    if not name:
        return values[0] if len(values) == 1 else tuple(values) if len(values) == 2 else values
    if name not in _SCHEDULES or len(values) != 2:
        raise argparse.ArgumentTypeError(
            f"expected {', '.join(_SCHEDULES)}, then ':' and two numbers"
        )
    from flashsom import schedules

    return getattr(schedules, _SCHEDULES[name])(*values)
