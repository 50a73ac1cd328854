"""Refuses work that cannot fit in memory, before the system would kill the process for it."""

import os
import sys
from contextlib import suppress
from pathlib import Path

# Asking the system costs more than a job of this size.
_ALWAYS_ALLOWED = 1 << 26


def require_memory(size: float, purpose: str, remedy: str) -> None:
    """Raise `MemoryError` if `size` bytes are more than this process can have."""
    if size > _ALWAYS_ALLOWED and size > (limit := memory_limit()):
        raise MemoryError(
            f"{purpose} needs about {size / 1e9:,.1f} GB of memory, but at most "
            f"{limit / 1e9:,.1f} GB is available. {remedy}"
        )


def memory_limit() -> int:
    """The least of the machine's memory, its container's, and `ulimit -v`, less what is in use."""
    if sys.platform == "win32":
        import psutil

        return max(0, int(psutil.virtual_memory().total - psutil.Process().memory_info().rss))

    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    mapped = owned = 0
    with suppress(OSError):
        mapped, resident, shared = map(int, Path("/proc/self/statm").read_text().split()[:3])
        owned = resident - shared
    limits = [(os.sysconf("SC_PHYS_PAGES") - owned) * page]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - owned * page)
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space - mapped * page)
    return max(0, min(limits))
