"""One map over blocks of work, for one core, several, or a cluster, with progress."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from seqcert._core.errors import check_count

T = TypeVar("T")
Progress = Callable[[str, int, int], None]  # stage, done, total

_FEWEST_FOR_A_BAR = 4
_jobs: ContextVar[int] = ContextVar("jobs", default=1)
_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def workers(jobs: int) -> Iterator[None]:
    """Spread the passes inside over `jobs` joblib workers (-1: all there are)."""
    with _setting(_jobs, -1 if jobs == -1 else check_count("jobs, unless it is -1 for all,", jobs)):
        yield


@contextmanager
def showing(progress: Progress | None) -> Iterator[None]:
    """Send the progress of the passes inside to `progress`."""
    with _setting(_progress, progress):
        yield


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """For small products, BLAS threads cost more than they save and take cores from workers."""
    return _thread_pools().limit(limits=1, user_api="blas")


def tracked(items: Iterable[T], stage: str, total: int) -> Iterator[T]:
    progress = _progress.get()
    for done, item in enumerate(items, 1):
        yield item
        if progress is not None:
            progress(stage, done, total)


def watched(items: Sequence[T], stage: str) -> Iterable[T]:
    """`tracked`, for work that may take long: also a Python caller at a terminal gets a bar."""
    at_terminal = sys.stderr.isatty() or "ipykernel" in sys.modules
    if _progress.get() is not None or not at_terminal or len(items) < _FEWEST_FOR_A_BAR:
        return tracked(items, stage, len(items))
    from rich.console import Console
    from rich.progress import track

    return track(items, stage, console=Console(stderr=True), transient=True)


def map_blocks(
    function: Callable[..., T], arguments: Iterable[tuple[Any, ...]], stage: str, total: int
) -> Iterator[T]:
    """Yield `function(*args)` in order. Blocks never depend on the number of workers."""
    jobs = _jobs.get()
    if jobs == 1 or total < 2:
        return tracked((function(*args) for args in arguments), stage, total)
    return tracked(_in_parallel(function, iter(arguments), jobs), stage, total)


def _in_worker(caller: int, function: Callable[..., T], *args: Any) -> T:
    """Ctrl-C reaches workers too, and between tasks prints a traceback. The caller stops them."""
    if os.getpid() != caller and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return function(*args)


def _in_parallel(
    function: Callable[..., T], arguments: Iterator[tuple[Any, ...]], jobs: int
) -> Iterator[T]:
    import joblib

    tasks = (joblib.delayed(_in_worker)(os.getpid(), function, *args) for args in arguments)
    if joblib.parallel.get_active_backend()[0].supports_return_generator:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # on Ctrl-C
            yield from joblib.Parallel(jobs, max_nbytes=None, return_as="generator")(tasks)
        return
    # Waves keep the memory bounded, and the progress moving, where results cannot stream.
    size = 16 * joblib.effective_n_jobs(jobs)
    with joblib.Parallel(jobs, max_nbytes=None) as parallel:
        while wave := list(islice(tasks, size)):
            yield from parallel(wave)
