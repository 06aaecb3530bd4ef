"""What `Curve.explain` returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from stability.plain import plain
from stability.worst_case.explain.rise import Rise

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Rule:
    """Rows whose loss is higher than that of other rows with the same immutable columns.

    Attributes
    ----------
    text : str
        The rule in words, such as "lactate not measured and age over 70".
    columns : tuple of str
        The columns that it names. At least one is mutable.
    share, risk, low, high : float
        Its share of the rows, and their mean loss with its interval, on rows that did not choose it.
    rows : int
        How many rows those figures rest on.
    quantity : str
        What `risk` is: the risk, the regret, or one less a metric.
    usual_risk : float
        The mean loss that their immutable columns alone would predict.
    worst_case_share : float
        Its share of the worst case.
    """

    text: str
    columns: tuple[str, ...]
    share: float
    risk: float
    low: float
    high: float
    rows: int
    quantity: str
    usual_risk: float
    worst_case_share: float

    def __repr__(self) -> str:
        from stability.report import words

        risk = words.with_interval({"estimate": self.risk, "low": self.low, "high": self.high})
        return f"{words.printable(self.text)}: {words.percent(self.share)} of rows, {self.quantity} {risk}"


@dataclass(frozen=True)
class ColumnProfile:
    """The share of each level of a column, in all rows and in the worst case.

    `distance` is the total variation between the two: the share of the rows that would have to move.
    """

    column: str
    role: Literal["mutable", "immutable"]
    distance: float
    levels: list[str]
    overall: list[float]
    worst_case: list[float]


class Profile(Mapping[str, ColumnProfile]):
    """Each column's `ColumnProfile` by name: the mutable ones first, and those that moved most first."""

    def __init__(self, columns: Iterable[ColumnProfile]) -> None:
        ranked = sorted(columns, key=lambda column: (column.role != "mutable", -column.distance))
        self._columns = {column.column: column for column in ranked}

    def __getitem__(self, name: str) -> ColumnProfile:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def to_frame(self) -> pd.DataFrame:
        """Return a table with one row for each level of each column."""
        import pandas as pd

        rows = [
            (each.column, each.role, each.distance, *level)
            for each in self.values()
            for level in zip(each.levels, each.overall, each.worst_case, strict=True)
        ]
        return pd.DataFrame(rows, columns=["column", "role", "distance", "level", "overall", "worst_case"])

    def plot(self, axes: Any = None) -> list[Axes]:
        """Draw the columns that moved most, with the immutable ones beside them."""
        from stability.report.plots import plot_profile

        return plot_profile({"profile": plain(list(self.values())), "summary": "No column to show"}, axes)

    def __repr__(self) -> str:
        from stability.report.explanations import profile_grid
        from stability.report.text import as_text

        return as_text(profile_grid(plain(column)) for column in self.values())


@dataclass(frozen=True, repr=False)
class Explanation:
    """Who is in the worst case at one size.

    Attributes
    ----------
    rules : list of Rule
        Short descriptions of rows that do badly, the strongest first.
    profile : Profile
        How each column's distribution in the worst case differs from the whole.
    importance : dict of str to float
        Each mutable column's part of the rise in risk, the largest first.
    rise : Rise
        The worst-case risk less the mean loss, as `estimate`, `low` and `high`.
    quantity : str
        What rises: the risk, the regret, or one less a metric.
    stable : bool
        Whether neither the rise nor any rule could be told from chance. `rise.high` says how large
        a rise the rows leave possible.
    """

    size: float
    size_name: str
    quantity: str
    confidence_level: float
    min_rows: int
    stable: bool
    rise: Rise
    rules: list[Rule]
    profile: Profile
    importance: dict[str, float]
    warnings: tuple[str, ...]

    @property
    def unexplained(self) -> float:
        """The part of the rise that `importance` gives to no column."""
        rest = self.rise.estimate - sum(self.importance.values())
        return rest if rest > 1e-9 * self.rise.estimate else 0.0

    @property
    def summary(self) -> str:
        """The finding, in a few sentences."""
        from stability.report import words

        where = f"{self.size_name} = {self.size:g}"
        if not self.size:
            return f"There is nothing to explain: at {where} nothing shifts."
        if self.stable:
            subject = "regret" if self.quantity == "regret" else "model"
            return (
                f"There is nothing to explain: at {where} the {subject} is stable, as far as these rows "
                f"can tell. They show no rise in the {self.quantity}, and allow for one of up to "
                f"{words.number(self.rise.high)}."
            )
        sentences = [f"At {where} the {self.quantity} rises by {words.with_interval(plain(self.rise))}."]
        if self.rules:
            top = self.rules[0]
            holds_fixed = any(column.role == "immutable" for column in self.profile.values())
            usual = "for all rows with the same immutable columns" if holds_fixed else "overall"
            sentences.append(
                f'The rule "{top.text}" covers {words.percent(top.share)} of all rows and '
                f"{words.percent(top.worst_case_share)} of the worst case. Its {self.quantity} is "
                f"{words.number(top.risk)}, against {words.number(top.usual_risk)} {usual}."
            )
        else:
            sentences.append("No short rule was found for the rows behind it.")
        if self.unexplained:
            sentences.append(f"The columns leave {words.number(self.unexplained)} of the rise unexplained.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        """Return the explanation as values that strict JSON can hold."""
        extras = {"summary": self.summary, "unexplained": self.unexplained}
        return dict(plain(vars(self) | extras | {"profile": list(self.profile.values())}))

    def plot(self, axes: Any = None) -> list[Axes]:
        """Draw the profile."""
        return self.profile.plot(axes)

    def __repr__(self) -> str:
        from stability.report.text import explanation_text

        return explanation_text(self.to_dict())

    def _repr_html_(self) -> str:
        from stability.report.notebook import explanation_html

        return explanation_html(self.to_dict())
