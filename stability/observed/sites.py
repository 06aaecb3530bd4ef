"""Real sites, placed on a worst-case curve."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from stability.errors import InputError
from stability.inputs.evaluation import EvaluationSet
from stability.inputs.losses import NEEDS
from stability.observed.results import Site
from stability.observed.risk import target_risk
from stability.observed.size import shift_size
from stability.shifts import Role, Shift

_SIZES = {"subsample": "alpha", "kl": "kl", "chi_square": "chi_square"}
_SCORING = ("loss", "loss_range", "pos_label", "cutoff")
_SAMPLING = ("groups", "sample_weight", "groups_target", "sample_weight_target")


def locate_sites(
    curve: Any, model: Any, X: Any, y: Any, shift: Shift, sites: Mapping[str, Any], **options: Any
) -> list[Site]:
    """Measure real sites in a curve's units, for `curve.plot(sites=...)`.

    Parameters
    ----------
    curve : Curve
        Its set, loss and confidence level are used.
    model, X, y, shift
        As they were given to `evaluate`.
    sites : mapping
        From each site's name to its rows, or to a tuple `(rows, labels)`.
    **options
        `loss`, `loss_range`, `pos_label` and `cutoff` as they were given to `evaluate`. Any other goes
        to `shift_size`.

    Returns
    -------
    list of Site
    """
    facts = curve.to_dict()
    kind = facts["set"]["kind"]
    if facts["quantity"] != "risk" or kind not in _SIZES:
        raise InputError("Sites can be placed on a curve of risk within Subsample, KL or ChiSquare.")
    scoring = {"loss": facts["loss"]} | {name: options.pop(name) for name in _SCORING if name in options}
    if not (callable(scoring["loss"]) or scoring["loss"] in NEEDS):
        raise InputError("The curve has a loss of your own. Pass that function as loss.")
    sampling = {name: options[name] for name in _SAMPLING if name in options}
    if Role.INPUTS in shift.mutable + shift.immutable:
        # `shift_size` knows of no model, and would take every column for an input.
        rows = EvaluationSet(X, y, groups=options.get("groups"), sample_weight=options.get("sample_weight"))
        columns = rows.resolve(shift, rows.score(model, **scoring))
        shift = Shift(columns.mutable_keys, columns.immutable_keys)
    located = []
    for name, site in sites.items():
        X_site, y_site = site if isinstance(site, tuple) else (site, None)
        size = getattr(shift_size(X, X_site, shift, y, y_site, **options), _SIZES[kind])
        if y_site is None:
            located.append(Site(str(name), size))
            continue
        risk = target_risk(
            model,
            X,
            y,
            X_site,
            Shift.joint(),
            y_target=y_site,
            confidence_level=facts["confidence_level"],
            **scoring,
            **sampling,
        )
        located.append(Site(str(name), size, risk.estimate, risk.low, risk.high))
    return located
