"""Lower bounds from a classifier that tells the samples apart on rows that it has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from scipy.stats import rankdata

from stability.arrays import Floats, Ints
from stability.distances.permutation import Splits, p_value
from stability.distances.result import Distance, Measurement
from stability.distances.samples import PERMUTATIONS, Samples, read_samples
from stability.errors import InputError, warn
from stability.nuisance.ratio import samples as ratio_samples
from stability.nuisance.ratio.classifier import domain_log_odds

MIN_ROWS = 10


def proxy_a_distance(
    X: Any,
    X_target: Any,
    *,
    classifier: Any = None,
    columns: Sequence[Any] | None = None,
    transform: Any = None,
    permutations: int = PERMUTATIONS,
    random_state: int = 0,
) -> Distance:
    """Return 2(1 − 2·balanced error) of a held-out domain classifier, from 0 to 2.

    It is a lower bound on the H-divergence of the classifier's class, and on twice the total variation.

    Parameters
    ----------
    X, X_target : frame or array
        Source and target rows, with the same columns and at least 10 rows each.
    classifier : estimator, optional
        Replaces the default domain classifier.
    columns, transform, permutations, random_state
        As in `total_variation`.

    Returns
    -------
    Distance
    """
    samples = read_samples(X, X_target, columns, transform, permutations, random_state)
    measured = classifier_gap(samples, classifier).times(2)
    return samples.distance("Proxy A-distance", measured, warn(samples.doubts))


def classifier_gap(samples: Samples, classifier: Any) -> Measurement:
    """Measure Q(h = 1) − P(h = 1) for the default domain classifier, or the user's."""
    sizes = _checked_sizes(samples)
    learning = ratio_samples.Learning(classifier=classifier, folds=2, seed=int(samples.rng.integers(2**30)))
    scores = domain_log_odds(samples.table, sizes, learning)
    return held_out_gap(samples, sizes.folds(learning), scores, "held-out classifier")


def halves(samples: Samples) -> Ints:
    """Split each sample in two at random."""
    learning = ratio_samples.Learning(folds=2, seed=int(samples.rng.integers(2**30)))
    return _checked_sizes(samples).folds(learning)


def _checked_sizes(samples: Samples) -> ratio_samples.Samples:
    if min(samples.n_source, samples.n_target) < MIN_ROWS:
        raise InputError(
            f"A held-out classifier needs at least {MIN_ROWS} rows in each sample. X has "
            f"{samples.n_source:,} and X_target has {samples.n_target:,}. Use mmd for fewer."
        )
    return ratio_samples.Samples.of((samples.n_source, samples.n_target))


def held_out_gap(samples: Samples, half: Ints, scores: Floats, method: str) -> Measurement:
    """Measure Q(score > 0) − P(score > 0), where each half's scores were learned on the other half.

    One half's scores depend on the other half's labels, so a permutation test on all the scores would
    not keep its level. Each half is tested alone, by ranks, and the smaller p-value is doubled.
    """
    is_target, votes_target = samples.is_target, scores > 0
    p_values = []
    for test in (half == 0, half == 1):
        splits = Splits.draw(is_target[test], 2 * samples.permutations + 1, samples.rng)
        ranks = rankdata(scores[test])[:, None]
        smaller, larger = splits.means(ranks.__getitem__, 1)
        target_ranks = (smaller if is_target[test].sum() == splits.n_smaller else larger)[:, 0]
        p_values.append(p_value(target_ranks[0], target_ranks[1:]))
    gap = float(votes_target[is_target].mean() - votes_target[~is_target].mean())
    return Measurement(
        max(0.0, gap),
        min(1.0, 2 * min(p_values)),
        method,
        lower_bound=True,
        details={"balanced_error": (1 - gap) / 2},
    )
