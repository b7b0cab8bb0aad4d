"""How far a long job has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

_Display: TypeAlias = bool | Callable[[str, float], object] | None
_display: ContextVar[_Display] = ContextVar("tilewright.progress", default=None)
_LONG_SECONDS = 1.0


@contextmanager
def progress(display: _Display) -> Iterator[None]:
    """Sets how the calls within this `with` block show their progress.

    By default, one that takes over a second draws a bar on a terminal or in a notebook. `True` draws it on
    any standard error and `False` on none. A function is called instead, after each twentieth of a second,
    with the job's name and the share that is done. It must not call Tilewright; if it raises, the job stops.
    """
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


class Meter:
    """The progress of one call. The extension makes it once the call has taken a while."""

    def __init__(self, job: str) -> None:
        self._job, self._start, self._display = job, time.monotonic(), _display.get()
        self._bar: Any = None

    def show(self, done: float) -> None:
        if callable(self._display):
            self._display(self._job, done)
        elif self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._display is not False and time.monotonic() - self._start > _LONG_SECONDS:
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._job,
                total=1.0,
                initial=done,
                leave=False,
                miniters=0,
                bar_format="{l_bar}{bar}| {remaining} left",
                # With None, tqdm draws on a terminal only.
                disable=False if self._display or "ipykernel" in sys.modules else None,
            )

    def close(self, finished: bool) -> None:
        if self._bar is not None:
            self._bar.close()
        elif finished and callable(self._display):
            self._display(self._job, 1.0)
