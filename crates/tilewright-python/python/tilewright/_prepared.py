"""What is made once for many calls."""

import threading
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class Prepared(Generic[_T]):
    """Holds an object of the extension. A pickle holds only what that is made from, and a copy that comes
    from one makes its own when it is first used."""

    _made: _T | None = None

    def _prepare(self) -> _T:
        raise NotImplementedError

    @property
    def _native(self) -> _T:
        if self._made is None:
            with self.__dict__.setdefault("_lock", threading.Lock()):
                if self._made is None:
                    self._made = self._prepare()
        return self._made

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in ("_made", "_lock")}
