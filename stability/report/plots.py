"""Results as matplotlib plots. Lines differ in dash and marker too, so that they read without colour."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from stability.arrays import Floats
from stability.errors import InputError
from stability.report import words
from stability.report.curves import under
from stability.report.explanations import column_title, shown_columns
from stability.report.words import Result

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_DASHES = ["-", "--", "-.", ":"]
_MARKERS = ["o", "s", "^", "D", "v"]
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_INK = "#333333"
_LETTER_POINTS = 5
_LINE_POINTS = 13
_LEGEND_POINTS = 24
_MOST_TWO_LINE_LEVELS = 8


def plot_curve(curve: Result, ax: Axes | None = None, sites: Sequence[Result] | None = None) -> Axes:
    """Draw a curve with its interval. Curves drawn on the same axes get different styles.

    Each of `sites` is marked at its `size`, with its `risk`, `low` and `high` if it has a risk.
    """
    ax = _panels(1, ax)[0]
    drawn = len(_labelled_lines(ax))
    colour = _COLOURS[drawn % len(_COLOURS)]
    order = np.argsort(curve["sizes"])
    sizes, estimate, low, high = (_floats(curve[key])[order] for key in ("sizes", "estimate", "low", "high"))
    unbounded = np.isinf(low).any() or np.isinf(high).any()
    interval = words.interval_name(curve) + (", unbounded" if unbounded else "")
    ax.plot(
        sizes,
        estimate,
        color=colour,
        linestyle=_DASHES[drawn % len(_DASHES)],
        marker=_MARKERS[drawn % len(_MARKERS)],
        markersize=3.5,
        label=f"{_short(words.subject(curve) or curve.get('shift') or 'estimate')} ({interval})",
    )
    _draw_interval(ax, sizes, estimate, low, high, colour)
    # A difference is read against zero, and any other curve against its value with no shift.
    reference = 0 if curve["quantity"] in ("difference", "regret") else curve["unshifted"]["estimate"]
    ax.axhline(float(reference or 0), color=colour, linewidth=0.7, linestyle=":", alpha=0.8)
    if words.is_subsample(curve["set"]):
        ax.set_xlabel("alpha (the worst share is 1 − alpha)")
    else:
        ax.set_xlabel(words.size_name(curve["set"]))
    ax.set_ylabel(words.capitalised(_short(words.quantity(curve), 50)), **_LITERAL)
    _title(ax, (curve.get("shift") or words.capitalised(words.what_shifts(curve))) + words.case_mix(curve))
    ax.spines[["top", "right"]].set_visible(False)
    mark_sites(ax, sites or (), float(sizes[-1]))
    _legend(ax)
    return ax


def mark_sites(ax: Axes, sites: Sequence[Result], largest_size: float) -> None:
    """Draw an upright line at each site's size, and name it in a band above the curves."""
    marks = []
    for site in sites:
        size, name = float(site["size"]), _short(site["name"], 18)
        # A line far to the right would squeeze the curves.
        if not np.isfinite(size) or (size > 2 * largest_size and site.get("risk") is None):
            size, name = largest_size, f"{name} (at {size:.2g})"
        if site.get("risk") is not None:
            risk, low, high = (_floats([site.get(key)]) for key in ("risk", "low", "high"))
            ax.plot([size], risk, marker="*", markersize=9, color=_INK)
            _draw_interval(ax, np.array([size]), risk, low, high, _INK)
        marks.append((size, name))
    if not marks:
        return
    sizes, names = zip(*sorted(marks), strict=True)
    width, height = _size_in_points(ax)
    band = min(0.5, 0.04 + _LETTER_POINTS * max(map(len, names)) / height)
    top = ax.dataLim.y0 + ax.dataLim.height / (1 - band)
    ax.update_datalim([(sizes[0], top), (sizes[-1], top)])
    ax.autoscale_view()
    gap = ax.dataLim.width * min(_LINE_POINTS / width, 1 / len(sizes))
    for size, place, name in zip(sizes, _spread(sizes, gap, ax.dataLim.x1), names, strict=True):
        upright: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": _INK}
        ax.plot([size, size, place], [0, 0.96 - band, 1 - band], linewidth=0.6, alpha=0.5, **upright)
        ax.text(
            place,
            1.01 - band,
            name,
            rotation=90,
            ha="center",
            va="bottom",
            size="small",
            **upright,
            **_LITERAL,
        )


def _spread(places: Sequence[float], gap: float, edge: float) -> Floats:
    """Move sorted places at least a gap apart, and none past the right edge."""
    steps = gap * np.arange(len(places))
    return steps + np.minimum(np.maximum.accumulate(np.array(places) - steps), edge - steps[-1])


def mark_limits(ax: Axes, gates: Sequence[Result]) -> None:
    """Draw each gate's limit as a short bar at its size."""
    for gate in gates:
        place = (gate["size"], gate["limit"])
        ax.plot(*place, marker="_", markersize=16, markeredgewidth=2, color="black")
        label = f"limit, {_short(gate['model'], 16)}"
        offset: dict[str, Any] = {"xytext": (-10, 0), "textcoords": "offset points"}
        ax.annotate(label, place, ha="right", va="center", fontsize="small", **offset, **_LITERAL)


def plot_comparison(comparison: Result, axes: Any = None) -> list[Axes]:
    """Draw one panel for each shift, with every model's curve and each reversal of the ranking."""
    panels = _panels(len(comparison["shifts"]), axes, sharey=True)
    for ax, shift in zip(panels, comparison["shifts"], strict=True):
        for curve in under(comparison["curves"], shift):
            plot_curve(curve, ax)
        reversals = under(comparison["reversals"], shift)
        mark_sites(ax, [{"name": "reversal", "size": entry["size"]} for entry in reversals], np.inf)
    return panels


def plot_profile(explanation: Result, axes: Any = None) -> list[Axes]:
    """Draw how the columns that moved most are distributed in all rows and in the worst case."""
    columns = shown_columns(explanation, 6 if axes is None else np.size(axes))
    panels = _panels(max(len(columns), 1), axes if axes is None else np.ravel(axes)[: len(columns) or 1], 3.2)
    if not columns:
        panels[0].set_axis_off()
        _title(panels[0], explanation["summary"])
    for ax, column in zip(panels, columns, strict=False):
        places = np.arange(len(column["levels"]))
        ax.barh(places - 0.2, column["overall"], 0.38, color="white", edgecolor=_INK, label="all rows")
        ax.barh(places + 0.2, column["worst_case"], 0.38, color=_COLOURS[1], label="worst case")
        most = 24 if len(places) > _MOST_TWO_LINE_LEVELS else 44
        levels = [textwrap.fill(_short(level, most), 24) for level in column["levels"]]
        ax.set_yticks(places, levels, **_LITERAL)
        # The legend has a band of its own under the bars, and every panel leaves it so that they line up.
        band = min(0.5, _LEGEND_POINTS / _size_in_points(ax)[1])
        ax.set_ylim(len(places) / (1 - band) - 0.6, -0.6)
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.spines[["top", "right"]].set_visible(False)
        _title(ax, column_title(column), 30)
    if columns:
        panels[0].legend(
            loc="lower left", ncols=2, frameon=False, fontsize="small", borderaxespad=0.2, columnspacing=1
        )
    return panels


def _panels(count: int, axes: Any, height: float = 4.0, *, sharey: bool = False) -> list[Axes]:
    if axes is not None:
        if np.size(axes) != count:
            raise InputError(f"This plot has {words.counted(count, 'panel')}, but got {np.size(axes)} axes.")
        return list(np.ravel(axes))
    from matplotlib import pyplot  # pyplot picks a backend, which a caller with axes has no need of

    across = min(count, 3)
    down = -(-count // across)
    size = (1.2 + 1.2 * height * across, height * down)
    _, grid = pyplot.subplots(down, across, figsize=size, sharey=sharey, squeeze=False, layout="constrained")
    for spare in grid.ravel()[count:]:
        spare.remove()
    return list(grid.ravel()[:count])


def _size_in_points(ax: Axes) -> Floats:
    return np.asarray(ax.bbox.size) * 72 / ax.figure.dpi


def _floats(values: Sequence[words.Number]) -> Floats:
    return np.array([np.nan if value is None else float(value) for value in values])


def _draw_interval(ax: Axes, sizes: Floats, estimate: Floats, low: Floats, high: Floats, colour: str) -> None:
    """Shade an interval. An infinite end runs past every finite value, and ends in an arrow."""
    values = np.concatenate([estimate, low, high])
    finite = values[np.isfinite(values)]
    if not finite.size:
        return
    margin = 0.25 * (np.ptp(finite) or abs(finite[0]) or 1)
    bottom, top = finite.min() - margin, finite.max() + margin
    for end, edge, arrow in ((low, bottom, "v"), (high, top, "^")):
        if np.isinf(end).any():
            ax.scatter(sizes[np.isinf(end)], np.full(np.isinf(end).sum(), edge), 18, colour, marker=arrow)
    low, high = np.clip(low, bottom, top), np.clip(high, bottom, top)
    if len(sizes) == 1:
        ax.vlines(sizes, low, high, color=colour)
    else:
        ax.fill_between(sizes, low, high, color=colour, alpha=0.18, linewidth=0)


def _short(text: object, most: int = 32) -> str:
    shown = words.printable(text)
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def _title(ax: Axes, text: str, width: int = 56) -> None:
    ax.set_title(textwrap.fill(_short(text, 160), width), loc="left", fontsize="medium", **_LITERAL)


def _labelled_lines(ax: Axes) -> list[Any]:
    """Return the lines with a label. matplotlib would leave out any whose label starts with "_"."""
    return [
        line
        for line in ax.get_lines()
        if " " in str(line.get_label()) or not str(line.get_label()).startswith("_")
    ]


def _legend(ax: Axes) -> None:
    lines = _labelled_lines(ax)
    legend = ax.legend(lines, ["name"] * len(lines), frameon=False, fontsize="small", handlelength=3)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), **_LITERAL)
