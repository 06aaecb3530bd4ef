"""Keeps a short run from spending most of its time on starting."""

from __future__ import annotations

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def collect_garbage_seldom() -> None:
    # Full collections walk every object of the libraries, as they load and again at exit, and free
    # next to nothing. They take a third of the start-up. Young garbage is collected as before.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)


@contextmanager
def scikit_learn(*, is_needed: bool) -> Iterator[None]:
    """Hide scikit-learn from LightGBM, which works without it but imports it wherever it is installed.

    Only model files and sites need it.
    """
    if is_needed or "sklearn" in sys.modules:
        yield
        return
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        # Whatever runs next in this process gets the whole of LightGBM.
        for name in [name for name in sys.modules if name.partition(".")[0] in ("sklearn", "lightgbm")]:
            del sys.modules[name]
