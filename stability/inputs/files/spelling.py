"""Text in a file becomes the numbers, dates, booleans or labels that it spells."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from stability.arrays import Bools, Ints
from stability.errors import InputError
from stability.inputs.files.headers import folded, tidy

MISSING_WORDS = ["", "na", "n/a", "null", "nan", "#n/a", "<na>"]

_SPACES = " \u00a0\u202f'’"
_THOUSANDS = {".": "," + _SPACES, ",": "." + _SPACES}
_NUMBER = {
    mark: rf"^[-+−]?(((\d+|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][-+]?\d+)?%?|(?i:inf|infinity))$"
    for mark, thousands in _THOUSANDS.items()
}
_MONTH = r"[^[:punct:]\d\s]{3,9}"  # with the class of all letters, each use takes milliseconds to compile
_DATE = (
    rf"^(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{2,4}}|(\d{{1,2}}[- ]{_MONTH}|{_MONTH} \d{{1,2}},?)[- ]\d{{2,4}})"
    r"([ T]\d.*)?$"
)
_WITH_UNIT = r"^-?([$€£¥] ?\d[\d.,]*|\d[\d.,]*( ?[$€£¥]| [^\d\s]\S{0,9}))$"
_CODE = r"^(0|-?[1-9]\d{0,17})$"
_FIRST_LOOK = 1000
_FEW_AMOUNTS = 20  # this many doses, say, serve as well as categories
_MOST_LABELS = 10_000  # more than this are names or free text, in which letter case may matter


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark of most of the numbers that can be read in one way only."""
    point, comma = re.compile(_NUMBER["."]), re.compile(_NUMBER[","])
    marked = (cell.strip() for cell in cells if "," in cell or "." in cell)
    readings = Counter((bool(point.match(cell)), bool(comma.match(cell))) for cell in marked)
    points, commas = readings[True, False], readings[False, True]
    return None if points == commas else "." if points > commas else ","


@dataclass
class TextColumn:
    """A column of text, worked on through its distinct values. `doubts` collects what to warn of."""

    name: str
    cells: pa.ChunkedArray
    rows: Ints
    doubts: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        cells = self.cells
        if not (pa.types.is_dictionary(cells.type) and cells.type.value_type == pa.string()):
            cells = cells.cast(pa.large_string())
        self._codes: pa.Array | None = None
        first = cells[:_FIRST_LOOK]
        # Hashing a long column in which nothing repeats would save nothing.
        if len(cells) <= 10 * _MOST_LABELS or len(first.unique()) < len(first):
            encoded = cells.dictionary_encode().combine_chunks()
            cells, self._codes = encoded.dictionary, encoded.indices
        words = pc.utf8_trim_whitespace(cells)
        if pc.less_equal(pc.min(pc.binary_length(words)), max(map(len, MISSING_WORDS))).as_py():
            is_blank = pc.is_in(pc.ascii_lower(words), pa.array(MISSING_WORDS, words.type))
            words = pc.if_else(is_blank, None, words)
        self._words = words
        self._is_word = np.asarray(words.is_valid())

    @cached_property
    def _counts(self) -> Ints:
        if self._codes is None:
            return self._is_word.astype(np.int64)
        return np.bincount(self._codes.drop_null(), minlength=len(self._words)) * self._is_word

    def _by_row(self, by_word: pa.Array) -> pa.Array:
        return by_word if self._codes is None else by_word.take(self._codes)

    def parsed(self, mark: str | None, keep_digits: bool) -> pa.Array:
        """Return numbers, dates or booleans if the text spells them, and otherwise labels."""
        first = self._words[:_FIRST_LOOK].drop_null()
        if len(first) and self._matches_all("(?i)^(true|false)$"):
            return self._by_row(pa.array(self._matches("(?i)true"), mask=~self._is_word))
        if keep_digits and len(first) and self._matches_all(r"^\d+$"):
            self.doubts.append(f"Column {self.name!r} stores digits as text, so it was read as categories.")
            return self._by_row(self._words).dictionary_encode()
        if not len(first) or pc.any(pc.match_substring_regex(first, "|".join(_NUMBER.values()))).as_py():
            numbers = self._numbers(mark)
            if numbers is not None:
                return self._by_row(numbers)
        if pc.any(pc.match_substring_regex(first, _DATE)).as_py() and self._is_nearly_all(
            self._matches(_DATE)
        ):
            return self._by_row(self._dates())
        if pc.any(pc.match_substring_regex(first, _WITH_UNIT)).as_py():
            self._refuse_units()
        return self.labels()

    def labels(self) -> pa.Array:
        """Return categories. Spellings that differ in letter case or spacing take the commonest form."""
        if self._matches_all(_CODE):  # a model that was fitted on the code 7 would not know the text "7"
            return self._by_row(self._words.cast(pa.int64())).dictionary_encode()
        if len(self._words) > _MOST_LABELS:
            return self._by_row(self._words)
        words = self._words.to_pylist()
        if self._is_word.all() and len(set(map(_label_key, words))) == len(words):  # nothing to merge
            return pa.DictionaryArray.from_arrays(self._codes, pa.array(map(tidy, words), pa.string()))
        commonest: dict[str, str] = {}
        merged = []
        for position in np.argsort(-self._counts, kind="stable")[: np.count_nonzero(self._is_word)]:
            word = tidy(words[position])
            words[position] = commonest.setdefault(_label_key(word), word)
            if words[position] != word:
                merged.append(f"{word!r} as {words[position]!r}")
        if merged:
            more = f", and {len(merged) - 3:,} more spellings likewise" if len(merged) > 3 else ""
            self.doubts.append(f"Column {self.name!r}: read {', '.join(merged[:3])}{more}.")
        return self._by_row(pa.array(words, pa.string()).dictionary_encode())

    def _numbers(self, mark: str | None) -> pa.Array | None:
        fits = {mark: self._matches(pattern) for mark, pattern in _NUMBER.items()}
        points, commas = (self._counts[fit].sum() for fit in fits.values())
        chosen = (mark or ".") if points == commas else "." if points > commas else ","
        if not self._is_nearly_all(fits["."] | fits[","]):
            return None
        self._refuse(
            ~fits[chosen],
            "is not a number like the rest of the column. Correct or empty the cell, or declare the column "
            "categorical.",
        )
        if mark is None and points == commas:
            self._refuse(
                self._matches(","),
                "could have a decimal comma or a thousands comma. Save it without the comma.",
            )
        plain = pc.replace_substring_regex(self._words, f"[{_THOUSANDS[chosen]}%+]", "")
        plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
        return pc.divide(plain.cast(pa.float64()), np.where(self._matches("%"), 100.0, 1.0))

    def _dates(self) -> pa.Array:
        words = self._words.to_pandas()
        example = words[int(self._matches(_DATE).argmax())]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # pandas remarks on the order that it found
            formats = {guess_datetime_format(example, dayfirst=first) for first in (False, True)}
        formats = {"ISO8601"} if re.match(r"\d{4}", example) else formats - {None}
        readings = [pd.to_datetime(words, format=each, errors="coerce", utc=True) for each in sorted(formats)]
        readings.sort(key=pd.Series.count, reverse=True)
        advice = "Write dates as 2024-01-31, with the year in full, or declare the column categorical."
        unread = readings[0].isna().to_numpy() if readings else self._is_word
        self._refuse(unread, f"cannot be read as a date. {advice}")
        if len(readings) > 1 and readings[0].count() == readings[1].count():
            self._refuse(
                (readings[0] != readings[1]).to_numpy(), f"could be day first or month first. {advice}"
            )
        return pa.array(readings[0].dt.tz_localize(None))

    def _refuse_units(self) -> None:
        """Refuse a measurement with its unit in each cell, which would lose its order as categories."""
        fits = self._matches(_WITH_UNIT)
        amounts = self._words.filter(pa.array(fits)).unique()
        units = pc.replace_substring_regex(amounts, r"[-\d., ]", "").unique()
        if len(amounts) > _FEW_AMOUNTS and len(units) == 1 and self._is_nearly_all(fits):
            self._refuse(fits, "is a number with a unit. Remove the unit, or declare the column categorical.")

    def _matches(self, pattern: str) -> Bools:
        return np.asarray(pc.match_substring_regex(self._words, pattern).fill_null(False))

    def _matches_all(self, pattern: str) -> bool:
        parts = (self._words[:_FIRST_LOOK], self._words)
        return all(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py() for part in parts)

    def _is_nearly_all(self, fits: Bools) -> bool:
        # A measurement with many cells of "<0.5" is nearly all numbers too, by its distinct values.
        by_value = np.count_nonzero(fits) >= max(10, np.count_nonzero(self._is_word) / 2)
        return bool(by_value or self._counts[fits].sum() >= 0.8 * self._counts.sum())

    def _refuse(self, bad: Bools, fault: str) -> None:
        in_row = np.asarray(self._by_row(pa.array(bad & self._is_word)).fill_null(False))
        if in_row.any():
            first, count = in_row.argmax(), np.count_nonzero(in_row)
            others = f" (the first of {count:,} such cells)" if count > 1 else ""
            word = self._by_row(self._words)[int(first)].as_py()
            raise InputError(f"Row {self.rows[first]}, column {self.name!r}: {word[:60]!r}{others} {fault}")


def _label_key(word: str) -> str:
    return folded(word).removesuffix(".")
