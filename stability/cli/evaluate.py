"""The command that evaluates one model under one shift: an audit with no file and no gates."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from stability.cli import options, startup
from stability.cli.plotting import check_plot, save_plot
from stability.errors import InputError


def _columns(flag: str, text: str) -> Callable[[Any], Any]:
    return click.option(flag, multiple=True, metavar="COLUMN", help=text)


@click.command()
@click.argument("table", type=options.INPUT)
@options.target
@_columns("--prediction", "The model's predictions. Repeat it for one column of probabilities per class.")
@click.option("--class", "classes", multiple=True, metavar="LABEL", help="The class of each --prediction.")
@click.option("--model", metavar="FILE", help="A LightGBM or skops file, in place of --prediction.")
@_columns("--mutable", "A column that may shift. Repeat it for more. It may be the target.")
@_columns("--mutable-missing", "A column of which only whether it has a value may shift.")
@_columns("--immutable", "A column that keeps its distribution. It may be the target.")
@_columns("--immutable-missing", "A column of which whether it has a value is held fixed.")
@click.option(
    "--preset", "--shift", metavar="NAME", help="covariate, label, concept or joint, in place of columns."
)
@click.option("--loss", metavar="NAME", help="brier, zero_one, log_loss, squared_error or absolute_error.")
@click.option("--loss-range", type=float, nargs=2, metavar="LOW HIGH", help="The least and greatest loss.")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="Also the lowest recall, specificity, precision, npv, f1, accuracy or auc.",
)
@options.pos_label
@click.option("--cutoff", type=float, help="A score above it predicts the positive class.  [default: 0.5]")
@click.option(
    "--set",
    "--within",
    "kind",
    default="subsample",
    show_default=True,
    metavar="KIND",
    help="subsample, kl, chi_square, cressie_read, renyi or total_variation.",
)
@click.option("--alpha", type=float, multiple=True, help="A subsample's size.  [default: 0, 0.05, ..., 0.9]")
@click.option("--radius", type=float, multiple=True, help="The size of any other set. Repeat it for more.")
@click.option("--k", type=float, help="The power of a cressie_read set.")
@click.option("--order", type=float, help="The order of a renyi set.")
@click.option("--groups", metavar="COLUMN", help="Rows with the same value belong together, as a patient's.")
@click.option("--weights", "--sample-weight", metavar="COLUMN", help="Each row's weight.")
@_columns("--categorical", "A column to read as categories, though it holds numbers.")
@click.option("--confidence-level", type=float, help="The level of the intervals.  [default: 0.95]")
@click.option("--folds", type=int, help="Folds for cross-fitting.")
@click.option("--repeats", type=int, help="Different splits into folds, to average over.")
@click.option("--seed", type=int, help="The seed of the splits.  [default: 0]")
@click.option("--explain", is_flag=True, help="Also say who is in the worst case.")
@click.option("--plot", type=options.OUTPUT_FILE, help="Save the curve as a .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, in the format of report.json.")
@options.allow_pickle
@options.jobs
@options.progress
def evaluate(table: Path, plot: Path | None, as_json: bool, **flags: Any) -> None:
    """Find one model's worst-case risk on the held-out rows of TABLE.

    TABLE is CSV, TSV, Parquet, xlsx or JSON Lines, or a folder of Parquet files.
    """
    how = {key: flags.pop(key) for key in ("allow_pickle", "n_jobs", "progress")}
    model_files = [Path(flags["model"])] if flags["model"] else []
    inputs = [table, *model_files]
    settings = _settings(table, flags)
    if plot:
        check_plot(plot, inputs)
    from stability import audit
    from stability.report import text

    try:
        with startup.scikit_learn(is_needed=bool(model_files)):
            report = audit.run(settings, **how)
    except InputError as error:
        raise InputError(_in_flags(str(error))) from error
    found = report.to_dict()
    if plot:
        save_plot(found["curves"], plot, inputs)
    if as_json:
        click.echo(report.to_json(), nl=False)
        return
    # The warnings have gone to standard error, and the one shift needs no name.
    shown = [
        text.curve_text({**curve, "shift": None, "warnings": []})
        for curve in found["curves"] + found["metrics"]
    ]
    click.echo("\n\n".join([*shown, *map(text.explanation_text, found["explanations"])]))


def _settings(table: Path, flags: dict[str, Any]) -> dict[str, Any]:
    """Turn the flags into an audit's keys. Those that are not taken here have the same names in both."""
    shift = {
        role: [*flags.pop(role), *({"missing": name} for name in flags.pop(f"{role}_missing"))]
        for role in ("mutable", "immutable")
    }
    preset, kind = flags.pop("preset"), flags.pop("kind").replace("-", "_")
    if bool(shift["mutable"]) == bool(preset):
        raise InputError("Say what may shift, either with --mutable and --mutable-missing or with --preset.")
    within = {key: flags.pop(key) for key in ("alpha", "radius", "k", "order")}
    models = _model(flags.pop("prediction"), flags.pop("classes"), flags.pop("model"))
    return {
        **{key: value for key, value in flags.items() if value is not None},
        "data": str(table),
        "models": models,
        "shifts": {preset or "shift": {**shift, "preset": preset}},
        "sets": {kind: within},
    }


def _model(columns: tuple[str, ...], classes: tuple[str, ...], file: str | None) -> dict[str, Any]:
    if bool(columns) == bool(file):
        raise InputError("Give the model, either with --prediction or with --model.")
    if classes and not len(set(classes)) == len(classes) == len(columns) > 1:
        raise InputError("Give each of several --prediction its own --class. One column takes --pos-label.")
    if file:
        return {Path(file).stem: {"file": file}}
    if len(columns) == 1:
        return {columns[0]: {"prediction": columns[0]}}
    return {"model": {"prediction": dict(zip(classes, columns, strict=True)) if classes else list(columns)}}


def _in_flags(message: str) -> str:
    """Speak of flags where a message speaks of an audit's keys."""
    message = re.sub(
        r"^(?:sets\.\w+\.)?(alpha|radius|k|order|folds|repeats|seed)(\[\d+\])?: ", r"--\1: ", message
    )
    message = re.sub(r"^(sets|shifts)\.\w+(\.preset)?: ", "", message)
    return re.sub(
        r"\b(pos_label|loss_range|confidence_level)\b(?!')",
        lambda key: "--" + key[0].replace("_", "-"),
        message,
    )
