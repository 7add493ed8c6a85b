"""Where jobs run: processes on this machine, or a Dask cluster."""

import logging
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import closing, suppress
from itertools import islice
from typing import Any, Protocol, TypeVar

import loky
import psutil

from hda_audit.runner.jobs import ONE_THREAD, Job, Result
from hda_audit.runner.remote import train
from hda_audit.schemas.errors import InputError

Argument = TypeVar("Argument")
Value = TypeVar("Value")

WORKER_WAIT = 60.0
WORKER_VARIABLES = ONE_THREAD | {
    "PYTHONSAFEPATH": "1",  # a user's own `numpy.py` or `random.py` must not shadow the real one
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # loky would take importing PyTorch for a leak, and restart the worker
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # without it, cuBLAS is not repeatable
    # glibc would hand a step's large tensors back to the system, and fault their pages in again at the next.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


class WorkersGoneError(Exception):
    """Nothing more can be trained. The message says why."""


class Pool(Protocol):
    lost: tuple[type[BaseException], ...]  # what a job raises when its worker dies

    def workers(self) -> int: ...

    def submit(self, function: Callable[[Argument], Value], argument: Argument) -> Future[Value]: ...

    def require_workers(self) -> None:
        """Raise WorkersGoneError if waiting is of no more use."""

    def close(self) -> None: ...


def open_pool(jobs: int | None, scheduler: str | None = None, worker_wait: float = WORKER_WAIT) -> closing[Pool]:
    if jobs is not None and jobs < 1:
        raise InputError("--jobs: give 1 or more")
    pool: Pool = _Cluster(scheduler, worker_wait) if scheduler else _Processes(jobs or loky.cpu_count())
    return closing(pool)


def wait_for_any(pool: Pool, futures: Collection[Future[Value]]) -> set[Future[Value]]:
    """Those that are done, once one is."""
    while True:
        done = wait(futures, timeout=1, return_when=FIRST_COMPLETED).done
        if not done or any(future.cancelled() or future.exception() for future in done):
            pool.require_workers()
        if done:
            return done


def is_lost(pool: Pool, future: Future[Any]) -> bool:
    return future.cancelled() or isinstance(future.exception(), (*pool.lost, MemoryError))


def run_jobs(pool: Pool, jobs: Iterable[Job]) -> Iterator[tuple[Job, list[Result]]]:
    """Results as they arrive. A job whose worker died gets one more try, alone."""
    lost: list[Job] = []
    lost_again: list[Job] = []
    yield from _drain(pool, iter(jobs), lambda: pool.workers() + 1, lost)
    yield from _drain(pool, iter(lost), lambda: 1, lost_again)
    for job in lost_again:
        yield job, [Result(unfinished="its worker died twice")] * len(job.runs)


def _drain(
    pool: Pool, jobs: Iterator[Job], in_flight: Callable[[], int], lost: list[Job]
) -> Iterator[tuple[Job, list[Result]]]:
    """Jobs are taken only as workers free up, so few of their arrays exist at once."""
    running: dict[Future[list[Result]], Job] = {}
    while True:
        running |= {pool.submit(train, job): job for job in islice(jobs, max(in_flight() - len(running), 0))}
        if not running:
            return
        for future in wait_for_any(pool, running):
            job = running.pop(future)
            if is_lost(pool, future):
                lost.append(job)
            else:
                yield job, future.result()


class _Processes:
    """Fresh interpreters: a forked child hangs after Polars, and loky needs no `__main__` guard in the caller."""

    lost: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, count: int) -> None:
        self._count = count
        self._executor = self._start()

    def workers(self) -> int:
        return self._count

    def submit(self, function: Callable[[Argument], Value], argument: Argument) -> Future[Value]:
        try:
            future: Future[Value] = self._executor.submit(function, argument)
        except BrokenExecutor:
            self.close()
            self._executor = self._start()
            future = self._executor.submit(function, argument)
        return future

    def require_workers(self) -> None:
        """A worker that dies is replaced."""

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def _start(self) -> Any:
        return loky.ProcessPoolExecutor(self._count, initializer=_follow, initargs=(os.getpid(),), env=WORKER_VARIABLES)


def _follow(coordinator: int) -> None:
    """Leave Ctrl-C to the coordinator, and do not outlive it."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(coordinator)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Cluster:
    """The scheduler keeps each job's arrays, so it can hand them to another worker when one dies."""

    def __init__(self, address: str, worker_wait: float) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("--scheduler needs Dask: install hda-audit with its `cluster` extra") from None
        try:
            self._client = distributed.Client(address, timeout=20, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(f"--scheduler {address}: no Dask scheduler answers there") from None
        self._executor = self._client.get_executor(pure=False)
        self.lost: tuple[type[BaseException], ...] = (distributed.KilledWorker, CancelledError)
        self._worker_wait = worker_wait
        self._idle_since: float | None = None
        # Dask logs a traceback for each attempt to reach a scheduler that has gone.
        self._log = logging.getLogger("distributed")
        self._log_level = self._log.level
        self._log.setLevel(logging.CRITICAL)

    def workers(self) -> int:
        return max(self._threads(), 1)

    def submit(self, function: Callable[[Argument], Value], argument: Argument) -> Future[Value]:
        self._threads()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future: Future[Value] = self._executor.submit(_call, function, pickle.dumps(argument, 5))
        return future

    def require_workers(self) -> None:
        if self._threads():
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
            logging.getLogger("hda_audit").warning("the cluster has no workers; waiting %g s", self._worker_wait)
        elif time.monotonic() - self._idle_since > self._worker_wait:
            raise WorkersGoneError(f"the cluster had no workers for {self._worker_wait:g} s (--worker-wait)")

    def close(self) -> None:
        with suppress(OSError):
            self._client.close()
        self._log.setLevel(self._log_level)

    def _threads(self) -> int:
        with suppress(OSError, RuntimeError, AttributeError):
            if self._client.status == "running":
                return int(sum(self._client.nthreads(callback_timeout=20).values()))
        raise WorkersGoneError("the Dask scheduler no longer answers")


def _call(function: Callable[[Any], Value], pickled: bytes) -> Value:
    """Pickled by us, so that Dask neither looks into a job nor copies the arrays that its seeds share."""
    return function(pickle.loads(pickled))
