"""What every bound does: check its loss and λ, add sampling terms, and state its assumptions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from stability.arrays import Bools, Floats
from stability.bounds.domains import Domains, NotApplicable
from stability.bounds.result import Bound
from stability.checks import check_number
from stability.distances.samples import Samples
from stability.errors import InputError
from stability.inputs.losses import Losses
from stability.shifts import Shift

MIN_LABELLED = 10
JOINT_ERROR = "the least sum of source and target risk in the class"


class Problem:
    """One bound's settings, and the assumptions and doubts that it gathers."""

    def __init__(self, domains: Domains, lambda_: float | None, delta: float, loss: Any) -> None:
        if not isinstance(delta, float | np.floating) or not 0 < delta < 1:
            raise InputError(f"delta must lie strictly between 0 and 1, not {delta!r}.")
        if lambda_ is not None:
            check_number("lambda_", lambda_, 0)
        self.domains, self.lambda_, self.delta, self.loss = domains, lambda_, float(delta), loss
        self.losses, self.labelled = domains.losses(loss, target=False), domains.labelled
        self.assumptions = [
            "Rows are independent draws from each domain, and the model was fixed before they were seen."
        ]
        if domains.is_partly_labelled:
            self.assumptions.append("The labelled rows are a random part of the target.")
        self.uncertified: list[str] = []
        self.doubts = list(self.losses.warnings)

    @cached_property
    def keys(self) -> Sequence[Any]:
        """The columns on which the domains are compared."""
        if self.domains.columns is not None:
            return self.domains.columns
        inputs = self.domains.source.resolve(Shift.covariate(), self.losses)
        self.doubts += inputs.warnings
        return inputs.mutable_keys

    @cached_property
    def samples(self) -> Samples:
        samples = self.domains.samples(self.keys)
        self.doubts += samples.doubts
        return replace(samples, doubts=self.doubts)

    @property
    def target_losses(self) -> Losses:
        return self.domains.losses(self.loss, target=True)

    @property
    def labelled_losses(self) -> Floats:
        return self.target_losses.values[self.labelled]

    def residuals(self, *, target: bool) -> Floats:
        """Return label minus prediction on each row, for a loss on numbers."""
        losses = self.target_losses if target else self.losses
        prediction = losses.prediction
        assert prediction is not None
        if prediction.kind != "values":
            return np.asarray(prediction.actual) - predicted_values(losses)
        labels = (
            self.domains.target.numbers(self.domains.target_labels, "y_target")
            if target
            else self.domains.source.frame.numbers(self.domains.y, "y")
        )
        return labels - prediction.values

    def require_loss(self, bound: str, allowed: Sequence[str], reason: str) -> None:
        if self.losses.name not in allowed:
            needed = " or ".join(repr(name) for name in allowed)
            raise NotApplicable(
                f"The {bound} bound needs the loss {needed}, not {self.losses.name!r}: {reason}."
            )

    def require_lambda(self, meaning: str) -> None:
        """Check that λ can be had, and record the user's value as an assumption."""
        if self.lambda_ is not None:
            self.assumptions.append(f"λ is at most {self.lambda_:g}, as given. It is {meaning}.")
        elif not len(self.labelled):
            raise NotApplicable(
                f"λ is {meaning}. Unlabelled rows say nothing of it, so pass y_target or lambda_."
            )
        elif len(self.labelled) < MIN_LABELLED:
            raise NotApplicable(
                f"λ needs at least {MIN_LABELLED} labelled target rows, not {len(self.labelled)}."
            )

    def margin(self, losses: Floats, delta: float) -> float:
        """Return how far the true mean can lie above the mean of these losses."""
        low, high = self.losses.range
        if math.isfinite(high - low):
            return (high - low) * hoeffding(len(losses), delta)
        self.uncertified.append("The loss has no known range, so its mean has only a normal approximation.")
        return float(-NormalDist().inv_cdf(delta) * losses.std() / math.sqrt(len(losses)))

    def bound(
        self,
        name: str,
        terms: dict[str, float],
        details: dict[str, Any],
        *,
        loss: str | None = None,
        labelled_losses: Floats | None = None,
    ) -> Bound:
        """Sum the terms. The caller passes the result's warnings on to the user."""
        value = float(sum(terms.values()))
        top = self.losses.range[1]
        labelled_risk = None
        if len(self.labelled):
            seen = self.labelled_losses if labelled_losses is None else labelled_losses
            labelled_risk = float(seen.mean())
            if labelled_risk - 3 * seen.std() / math.sqrt(len(seen)) > value:
                self.doubts.append(
                    f"The labelled target rows have a risk of {labelled_risk:.3g}, above the {name} bound "
                    f"of {value:.3g}. An assumption is false, or an estimated term is too low."
                )
        return Bound(
            name=name,
            loss=loss or self.losses.name,
            value=value,
            terms={term: float(part) for term, part in terms.items()},
            assumptions=tuple(self.assumptions),
            vacuous=bool(value >= (top if math.isfinite(top) else self.losses.values.max())),
            certificate=not self.uncertified,
            uncertified=tuple(dict.fromkeys(self.uncertified)),
            delta=self.delta,
            labelled_risk=labelled_risk,
            details=details,
            warnings=tuple(dict.fromkeys(self.doubts)),
        )


def hoeffding(n_rows: float, delta: float) -> float:
    """Return the one-sided deviation of a mean of values in [0, 1] that has probability at most δ."""
    return math.sqrt(math.log(1 / delta) / (2 * n_rows))


def predicted_values(losses: Losses) -> Floats:
    """Return a regression's values, or a binary classifier's probability of its second class."""
    assert losses.prediction is not None
    values = losses.prediction.values
    return values if values.ndim == 1 else values[:, 1]


def binary_classes(losses: Losses, bound: str) -> tuple[Any, ...]:
    classes = losses.prediction.classes if losses.prediction else ()
    if len(classes) != 2:
        raise NotApplicable(f"The {bound} bound is for two classes, and here are {len(classes)}.")
    return classes


def votes(losses: Losses, classes: tuple[Any, ...]) -> tuple[Bools, Bools]:
    """Return whether each row's prediction, and its label, is the second of the two classes."""
    prediction = losses.prediction
    assert prediction is not None
    if unknown := [name for name in prediction.classes if name not in classes]:
        raise InputError(f"The source has the classes {list(classes)}, but {unknown[0]!r} also occurs.")
    is_second = np.array([name == classes[1] for name in prediction.classes])
    return is_second[prediction.predicted()], is_second[prediction.actual]
