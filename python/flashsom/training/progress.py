"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0


@contextmanager
def progress_bar(verbose: bool | None, epochs: float) -> Iterator[Callable[[float], object] | None]:
    """Yields a function to tell the epochs done, or `None` when there is no bar."""
    if not (_someone_watches() if verbose is None else verbose):
        yield None
        return
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        # tqdm's monitor is a thread that would outlive the fit.
        monitor_interval = 0

    with Bar(
        total=epochs,
        desc="Training",
        delay=0 if verbose else QUIET_SECONDS,
        miniters=0,
        file=sys.stderr,
        bar_format="{l_bar}{bar}| {n:.4g}/{total:.4g} epochs [{elapsed}<{remaining}]",
    ) as bar:
        yield lambda done: bar.update(min(done, epochs) - bar.n)


def _someone_watches() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
