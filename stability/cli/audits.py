"""The commands that start, run and render an audit."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from stability.cli import options, startup
from stability.cli.exits import tell
from stability.errors import InputError


@click.command()
@click.argument("table", type=options.INPUT)
@options.target
@click.option(
    "--prediction",
    "predictions",
    multiple=True,
    metavar="COLUMN",
    help="One model's predictions. By default, the columns named like p, p_new, prob or prediction.",
)
@options.pos_label
@click.option("--out", type=options.OUTPUT_FILE, default="audit.toml", show_default=True)
@click.option("--force", is_flag=True, help="Replace an audit file that is already there.")
def init(
    table: Path, target: str, predictions: tuple[str, ...], pos_label: str | None, out: Path, force: bool
) -> None:
    """Write an audit file to edit, from the columns of TABLE."""
    if out.exists() and not force:
        raise InputError(f"{out} already exists. Choose another --out, or replace it with --force.")
    from stability.audit.starter import starting_file
    from stability.report.saving import save

    save({out: starting_file(table, target, predictions, pos_label, out).encode()}, [table])
    tell(f"Wrote {out}. Check its models and shifts, add a gate, and then: stability run {out}")


@click.command()
@click.argument("audit", type=options.INPUT)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="report",
    show_default=True,
    help="The folder for report.json, report.html and summary.md.",
)
@click.option("--json", "as_json", is_flag=True, help="Print report.json in place of the verdict.")
@options.allow_pickle
@options.jobs
@options.progress
@click.pass_context
def run(ctx: click.Context, audit: Path, out: Path, as_json: bool, **how: Any) -> None:
    """Run the AUDIT file, write its report, and exit with its verdict."""
    import stability.audit

    with startup.scikit_learn(is_needed=_has_model_files_or_sites(audit)):
        report = stability.audit.run(audit, out=out, **how)
    click.echo(report.to_json() if as_json else f"{report}\n", nl=False)
    tell(f"Wrote {out / 'report.html'}, with report.json and summary.md beside it.")
    ctx.exit(report.exit_status)


def _has_model_files_or_sites(audit: Path) -> bool:
    from stability.audit.audit_file import read_settings

    if not audit.is_file():  # a pipe may have either, and can be read only once
        return True
    settings = read_settings(audit)
    return bool(settings.sites) or any(model.file for model in settings.models.values())


@click.command()
@click.argument("report", type=options.INPUT)
@click.option(
    "--out",
    type=options.OUTPUT_FILE,
    default="report.html",
    show_default=True,
    help="The page to write. A name that ends in .md gets the summary.",
)
def render(report: Path, out: Path) -> None:
    """Rebuild the page from a REPORT.json alone."""
    from stability.report import json_file, markdown, page, saving

    contents = json_file.read_report(report)
    made = markdown.summary(contents) if out.suffix.lower() == ".md" else page.page(contents)
    saving.save({out: made.encode()}, [report])
    tell(f"Wrote {out}.")
