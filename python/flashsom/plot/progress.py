"""The course of training."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, MaxNLocator

from flashsom.plot.drawing.colors import INK, PALETTE
from flashsom.plot.drawing.panel import Panel
from flashsom.plot.drawing.text import FONT_SIZE
from flashsom.plot.help_text import documented
from flashsom.som import SOM
from flashsom.wrapper import map_of


@documented
def history(som: SOM, *, ax: Axes | None = None) -> Axes:
    """Draw each epoch's quantization error, with σ and the learning rate on a second scale.

    Parameters
    ----------
    $som
    $ax

    Returns
    -------
    Axes
        That of the error.
    """
    record = map_of(som).history_
    if not len(record["sigma"]):
        raise ValueError("This map has no history: it was not trained for any epoch.")
    epochs = np.arange(1, len(record["sigma"]) + 1)
    dots: dict[str, Any] = {"marker": "o", "markersize": 3 if len(epochs) <= 40 else 0}
    errors = Panel(ax, 5.4, 3.0).ax
    lines = errors.plot(
        epochs, record["quantization_error"], color=INK, label="quantization error", **dots
    )
    settings = errors.twinx()
    for key, name, color, dashes in (
        ("sigma", "σ", PALETTE[0], "--"),
        ("learning_rate", "learning rate", PALETTE[5], ":"),
    ):
        if np.isfinite(record[key]).any():
            lines += settings.plot(epochs, record[key], dashes, color=color, label=name, **dots)
    if len(lines) > 2 and all(np.min(line.get_ydata()) > 0 for line in lines[1:]):
        settings.set_yscale("log")
        settings.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    errors.set_xlabel("epoch", fontsize=FONT_SIZE)
    errors.set_ylabel("quantization error", fontsize=FONT_SIZE)
    settings.set_ylabel(", ".join(str(line.get_label()) for line in lines[1:]), fontsize=FONT_SIZE)
    errors.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for side in (errors, settings):
        side.spines["top"].set_visible(False)
        side.tick_params(which="both", labelsize=FONT_SIZE - 1)
    settings.legend(handles=lines, frameon=False, fontsize=FONT_SIZE, loc="upper right")
    return errors
