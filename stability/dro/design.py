"""Features in coordinates where a linear fit is well conditioned."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from stability.arrays import Floats

MOST_DENSE = 400  # Up to this many columns or parameters, a matrix of all their pairs is cheap.
_BLOCK_ROWS = 2048


def row_blocks(count: int) -> Iterator[slice]:
    """Cut rows into pieces whose products stay in the processor's cache."""
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, count, _BLOCK_ROWS))


@dataclass(frozen=True)
class Design:
    """The three linear maps from parameters to margins, to coefficients and to intercepts."""

    matrix: Any
    to_coef: Any
    to_intercept: Floats

    @classmethod
    def of(cls, X: Any, masses: Floats, l2: float, fit_intercept: bool) -> Design:
        """Whiten a narrow table, and standardise a wide one."""
        narrow = X.shape[1] <= MOST_DENSE
        if sparse.issparse(X) and not narrow:
            X = sparse.csr_array(X)
            scales = _nonzero(np.sqrt(masses @ X.multiply(X) + l2))
            basis, centre = sparse.diags_array(1 / scales), np.zeros(X.shape[1])
            matrix = sparse.hstack([X @ basis, np.full((X.shape[0], 1), float(fit_intercept))], format="csr")
        else:
            X = X.toarray() if sparse.issparse(X) else X
            # Going by the first row makes a constant column exactly zero.
            centre = X[0] * fit_intercept
            matrix = np.empty((len(X), X.shape[1] + 1), order="F")
            centred = np.subtract(X, centre, out=matrix[:, :-1])
            if fit_intercept:
                means = masses @ centred
                centred -= means
                centre = centre + means
            if narrow:
                basis = _whitening(centred, masses, l2)
            else:
                variances = np.einsum("i,ij,ij->j", masses, centred, centred)
                basis = sparse.diags_array(1 / _nonzero(np.sqrt(variances + l2)))
            matrix = matrix[:, : basis.shape[1] + 1]  # Each block overwrites the rows that it came from.
            for rows in row_blocks(len(X)):
                matrix[rows, :-1] = (basis.T @ centred[rows].T).T
            matrix[:, -1] = fit_intercept
        no_effect = np.zeros((X.shape[1], 1))
        to_coef = np.hstack([basis, no_effect]) if narrow else sparse.hstack([basis, no_effect], format="csr")
        return cls(matrix, to_coef, np.append(-(centre @ basis), float(fit_intercept)))


def _nonzero(scales: Floats) -> Floats:
    return np.where(scales > 0, scales, 1)


def _whitening(centred: Floats, masses: Floats, l2: float) -> Floats:
    """Return directions of unit variance that span the rows, so collinear columns get the least norm."""
    roots = np.sqrt(masses)[:, None]
    blocks = (roots[rows] * centred[rows] for rows in row_blocks(len(centred)))
    products = sum((block.T @ block for block in blocks), start=l2 * np.eye(centred.shape[1]))
    scales = _nonzero(np.sqrt(products.diagonal()))
    variances, axes = np.linalg.eigh(products / np.outer(scales, scales))
    if variances[0] > 1e-8:
        return axes / np.sqrt(variances) / scales[:, None]
    # Products square the condition number, so nearly collinear columns need the slower factorisation.
    triangles = [np.linalg.qr(roots[rows] * centred[rows], mode="r") for rows in row_blocks(len(centred))]
    stacked = np.vstack([*triangles, np.sqrt(l2) * np.eye(len(scales))]) / scales
    _, spreads, directions = np.linalg.svd(stacked, full_matrices=False)
    varies = spreads > 1e-10
    basis = (directions[varies] / spreads[varies, None] / scales).T
    if not varies.all():
        # Rounding must not leak into columns of a tiny scale.
        flat = np.where(np.abs(directions[~varies]) > 1e-13, directions[~varies], 0)
        unseen = np.linalg.qr((flat / scales).T)[0]
        basis -= unseen @ (unseen.T @ basis)
    return basis
