"""Work on each row, shared out in blocks that do not depend on the number of workers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from stability.parallel import Workers

_ROWS_A_BLOCK = 1 << 15


def by_blocks(task: Callable[[slice], np.ndarray], n_rows: int, n_jobs: int | None) -> np.ndarray:
    """Return the task's results for all the rows, joined along their last axis."""
    calls = [(slice(start, start + _ROWS_A_BLOCK),) for start in range(0, n_rows, _ROWS_A_BLOCK)]
    workers = Workers(n_jobs if len(calls) > 1 else 1)
    return np.concatenate(list(workers.run(task, calls, "Checking", len(calls))), axis=-1)
