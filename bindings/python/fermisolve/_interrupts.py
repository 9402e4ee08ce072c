"""Lets Ctrl-C end a call of the library.

Python runs a signal's handler only between its own instructions, in the main thread. So the library is given a poll
function that runs a few. An exception in a plain callback could arrive before its `try`, and ctypes would drop it.
The callback therefore resumes a generator that is always inside one.
"""

import ctypes
import threading
from collections.abc import Generator
from typing import Any

from ._structures import Poll

STOPPED = 6  # fermisolve_code

_caught: list[BaseException] = []


def _watch() -> Generator[int, Any, None]:
    code = 0
    while True:
        try:
            while True:
                answer, code = code, 0
                yield answer
        except GeneratorExit:
            return
        except BaseException as error:
            _caught.append(error)
            code = STOPPED


_watcher = _watch()
next(_watcher)
_callback = Poll(_watcher.send)
_ADDRESS = ctypes.cast(_callback, ctypes.c_void_p).value


def poll_function() -> int | None:
    """The address of the function for this thread's calls to poll, or None."""
    return _ADDRESS if threading.current_thread() is threading.main_thread() else None


def raise_caught() -> None:
    """Raises what made the poll function stop a call."""
    if _caught:
        raise _caught.pop()
