"""The `flashsom` command. Each subcommand imports the library only when it runs."""

import signal
import warnings
from collections.abc import Sequence
from importlib import import_module

from flashsom.cli import terminal
from flashsom.cli.arguments import parser
from flashsom.system import shell


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status: 0, 2 after an error, 130 when interrupted."""
    # Being told to stop unwinds as Ctrl-C does, so that no half-written file stays behind.
    earlier = {stop: signal.signal(stop, signal.default_int_handler) for stop in shell.STOP_SIGNALS}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: terminal.complain("warning", message)
            args = parser().parse_args(argv)
            if "method" in args and "clusters" not in args:
                raise ValueError("--method needs --clusters N, or --clusters auto.")
            if "data" in args:
                args.data = shell.expanded(args.data)
            import_module(f"flashsom.cli.{args.module}").run(args)
    except KeyboardInterrupt:
        terminal.complain("error", "interrupted")
        return 130
    except Exception as error:
        terminal.complain("error", _describe(error))
        return 2
    finally:
        for stop, handler in earlier.items():
            signal.signal(stop, handler)
    return 0


def _describe(error: Exception) -> object:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ValueError | RuntimeError | ImportError | MemoryError) and str(error):
        return error
    return f"{type(error).__name__}: {error}"
