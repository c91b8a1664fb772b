"""Compiled kernels, and running them over a panel's rows on every core."""

import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _stamp(module: str) -> str:
    imported = [v.__qualname__ for v in vars(sys.modules[module]).values() if hasattr(v, "py_func")]
    return hashlib.sha256("".join([inspect.getsource(sys.modules[module]), *imported]).encode()).hexdigest()


def _compiler(**options: Any) -> Callable[[F], F]:
    def compile_lazily(function: F) -> F:
        # numba's disk cache misses a change to a kernel that another file calls. The cache is
        # filed by name, so the name carries a hash of this file and of the kernels it imports.
        function.__qualname__ += "_" + _stamp(function.__module__)[:10]
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))

    return compile_lazily


kernel = _compiler()
inlined = _compiler(inline="always")
"""For small helpers, and for those that take a kernel as an argument, which numba cannot cache otherwise."""
lean = _compiler(_nrt=False)
"""For a short kernel that makes no array. Counting references to its arguments would take a third of its time."""
vectorised = _compiler(fastmath=True, _nrt=False)
"""For sums over values that hold no NaN: reordering them lets the processor add many at once. Lean too."""


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child does not inherit its parent's threads."""
    return ThreadPoolExecutor(CORES)


def over_rows(work: Callable[..., None], rows: int, *arguments: Any, grain: int = 16) -> None:
    """Call `work(first, last, *arguments)` on ranges of at least `grain` rows, in threads."""
    parts = min(rows // grain, 4 * CORES)
    if parts < 2:
        return work(0, rows, *arguments)
    edges = pairwise(rows * part // parts for part in range(parts + 1))
    list(_pool(os.getpid()).map(lambda edge: work(*edge, *arguments), edges))
