"""Spares a loop over whole columns from asking the system for its memory again at every step."""

from __future__ import annotations

import numpy as np

_TEMPORARIES = 16
_LARGEST_BLOCK = 30 << 20  # glibc ignores blocks of over 32 MB.


def keep_temporaries(column_bytes: int) -> None:
    """Free one block as large as a step's temporaries. It is never touched, so it takes no memory.

    glibc returns freed memory to the system beyond twice the largest block freed so far, and faulting
    those pages in again costs as much as the arithmetic on them.
    """
    np.empty(min(_TEMPORARIES * column_bytes, _LARGEST_BLOCK), np.uint8)
