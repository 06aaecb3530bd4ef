"""Results about an observed shift, as text."""

from __future__ import annotations

from stability.report import words
from stability.report.blocks import Block, Bullets, Grid, Paragraph, warning_blocks
from stability.report.text import as_text
from stability.report.words import Result

_METHODS = {
    "doubly_robust": "doubly robust",
    "plain": "plain weighting",
    "self_normalised": "self-normalised weighting, which has a small bias",
    "clipped": "clipped weighting, which biases the estimate down",
    "label_shift": "weighting by class shares",
    "target_labels": "the mean of the target's own losses",
}
_WEIGHTS = {
    "classifier": "from a classifier",
    "given": "as given",
    "confusion matrix": "from the confusion matrix",
}
_QUANTITIES = {
    "risk": "The {} at the target",
    "total": "The change in {}",
    "covariate": "The covariate part of the change in {}",
    "concept": "The concept part of the change in {}",
}


def _method(result: Result) -> str:
    sentence = f"Method: {_METHODS[result['method']]}."
    if result["weights_from"] not in _WEIGHTS:
        return sentence
    rows = words.number(result["diagnostics"]["effective_sample_size"])
    return (
        f"{sentence} The weights on {words.column_listing(result['columns'])} are "
        f"{_WEIGHTS[result['weights_from']]}, and leave {rows} effective rows of {result['n_source']:,}."
    )


def _risk(result: Result) -> list[Block]:
    subject = _QUANTITIES[result["quantity"]].format(words.measure(result["loss"]))
    value = words.with_interval(result, f"{words.interval_name(result)} ")
    return [
        Paragraph(f"{subject} is {value}. At the source the risk is {words.number(result['source_risk'])}."),
        Bullets([_method(result), f"Assumption. {result['assumption']}"]),
    ]


def _decomposition(result: Result) -> list[Block]:
    total = result["total"]
    rows = [
        [name, words.number(result[name]["estimate"]), words.span(result[name]["low"], result[name]["high"])]
        for name in ("covariate", "concept", "total")
    ]
    outside = f", of which {words.percent(result['uncovered'])} lies outside the source"
    return [
        Paragraph(
            f"The {words.measure(total['loss'])} is {words.number(result['source_risk'])} at the source and "
            f"{words.number(result['target_risk'])} at the target{outside if result['uncovered'] else ''}."
        ),
        Grid(["part", "change", words.interval_name(total)], rows, text_columns=1),
        Bullets([_method(result["covariate"]), f"Assumption. {result['covariate']['assumption']}"]),
    ]


def _size(result: Result) -> list[Block]:
    moving, fixed = map(words.column_listing, (result["mutable"], result["immutable"]))
    given = f", given {fixed}," if fixed else ""
    if not result["alpha"] and not result["kl"]:
        subject = f"No shift in {moving}{given}"
        return [
            Paragraph(f"{subject} can be told from noise in these rows, so alpha, KL and chi-square are 0.")
        ]
    return [
        Paragraph(
            f"The shift in {moving}{given} has alpha "
            f"{words.number(result['alpha'])} (for {words.percent(result['share'])} of the target), "
            f"KL {words.number(result['kl'])} and chi-square {words.number(result['chi_square'])}."
        )
    ]


def _selection(result: Result) -> list[Block]:
    figures = ("estimate", "std_error", "behind", "behind_std_error")
    rows = [
        [line["model"], f"{line['exponent']:g}", *(words.number(line[name]) for name in figures)]
        for line in result["candidates"]
    ]
    return [
        Grid(
            ["model", "exponent", "target risk", "std error", "behind the best", "std error"],
            rows,
            text_columns=1,
        ),
        Paragraph(
            f"If P(Y | X) is the same at both sites, {result['best_model']} at exponent "
            f"{result['best_exponent']:g} has the lowest estimated "
            f"{words.measure(result['loss'])} at the target."
        ),
    ]


_BLOCKS = {"risk": _risk, "decomposition": _decomposition, "size": _size, "selection": _selection}


def text(kind: str, result: Result) -> str:
    return as_text([*_BLOCKS[kind](result), *warning_blocks(result)])
