"""Training as a film."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation

from flashsom.plot.annotations import labelled
from flashsom.plot.data_plane import Net, Plane, panel_with_rows
from flashsom.plot.drawing.panel import new_figure
from flashsom.plot.drawing.text import FONT_SIZE, LITERAL, shorten
from flashsom.plot.features import Features
from flashsom.plot.help_text import documented
from flashsom.plot.stills import stills
from flashsom.som import SOM
from flashsom.som_access import schema_of, training_labels
from flashsom.sources.files import later_rows
from flashsom.sources.gpu_arrays import to_host
from flashsom.wrapper import map_of

_MOST_DOTS = 3_000


class _Film(FuncAnimation):
    """A notebook shows it with a player."""

    def _repr_html_(self) -> str:
        return self.to_jshtml()


@documented
def animate(
    som: SOM | Sequence[SOM],
    X: Any,
    y: Any = None,
    *,
    features: Features | None = None,
    frames: int = 60,
    interval: float = 150,
    ax: Any = None,
) -> FuncAnimation:
    """Train a copy of a map afresh, and show its net as it settles among the rows.

    Batch training has a frame for each epoch. Online training has frames within its epochs too,
    most of them early, when the map changes fastest. At most 3,000 rows are drawn as dots. An
    online run on files too large for memory is trained on 200,000 of their rows.

    Parameters
    ----------
    som : SOM or list of SOM
        Fitted or not. Its parameters are used, and a fitted map reads `X` as it read its own rows.
        Several run side by side, each under the parameters in which it differs, as with
        `[SOM(init="corners"), SOM(init="uniform")]`.
    $X
    $y
        It colours the dots.
    $features
        Two are the axes. More are drawn on the principal axes of the first map as it ends.
    frames : int
        The most frames, with that of the start.
    interval : float
        The milliseconds between frames.
    ax : Axes or array of Axes, optional
        One for each map. By default a new figure is made.

    Returns
    -------
    matplotlib.animation.FuncAnimation
        `save("training.gif")` writes it, and a notebook plays it.
    """
    given = list(som) if isinstance(som, list | tuple) else [som]
    maps = [each if isinstance(each, SOM) else map_of(each) for each in given]
    if not maps:
        raise ValueError("som is an empty list: give at least one map.")
    if not isinstance(frames, int | np.integer) or frames < 2:
        raise ValueError(f"frames must be a whole number of at least 2, but got {frames!r}.")
    if ax is not None and np.size(ax) != len(maps):
        raise ValueError(f"There are {len(maps)} maps to draw, but ax holds {np.size(ax)} Axes.")
    X = to_host(X)
    if fitted := next((each for each in maps if getattr(each, "read_options_", None)), None):
        X, y = labelled(fitted, X, y)
        X = later_rows(schema_of(fitted), X)
    elif isinstance(y, str):
        X, y = training_labels(X, y)
    starts, runs = zip(*(stills(each, X, frames) for each in maps), strict=True)
    planes = [Plane(start, features, runs[0][-1].weights) for start in starts]
    paths = [
        [plane.place(still.weights) for still in run]
        for plane, run in zip(planes, runs, strict=True)
    ]
    samples = [plane.sample(X, _MOST_DOTS) for plane in planes]

    if own_figure := ax is None:
        figure = new_figure(3.7 * len(maps) + 1.2 * (y is not None), 3.9, compress=False)
        ax = figure.subplots(1, len(maps))
    axes, nets = list(np.ravel(ax)), []
    # The limits hold every frame of every map.
    everywhere = np.vstack([np.vstack(path) for path in paths])
    for own, plane, path, sample in zip(axes, planes, paths, samples, strict=True):
        nets.append(Net(panel_with_rows(own, sample, y), plane, path[0]))
        own.update_datalim([np.nanmin(everywhere, axis=0), np.nanmax(everywhere, axis=0)])
        own.autoscale_view()
        if own is not axes[-1] and (legend := own.get_legend()):
            legend.remove()
    headings = _differences(maps)

    def show(frame: int) -> list[Any]:
        for own, net, path, run, heading in zip(axes, nets, paths, runs, headings, strict=True):
            moment = min(frame, len(run) - 1)
            net.move(path[moment])
            title = f"{heading}\n{run[moment].caption}".strip()
            own.set_title(title, fontsize=FONT_SIZE + 1, **LITERAL)
        return []

    show(0)
    figure = axes[0].figure.figure
    if own_figure:
        # A layout that is made again for each frame is slow, and jitters.
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
    return _Film(figure, show, max(map(len, runs)), interval=interval)


def _differences(maps: list[SOM]) -> list[str]:
    """For each map, the parameters that are not the same in all."""
    params = [{name: repr(value) for name, value in each.get_params().items()} for each in maps]
    varied = [name for name in params[0] if len({own[name] for own in params}) > 1]
    return [shorten(", ".join(f"{name}={own[name]}" for name in varied), 44) for own in params]
