"""Checks of a single setting."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from stability.errors import InputError, suggestion


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is not known. {suggestion(value, choices)}")


def check_count(name: str, value: Any, lowest: int, highest: float = math.inf) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not lowest <= int(value) <= highest:
        limits = f"from {lowest:,} to {highest:,}" if highest < math.inf else f"of at least {lowest:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")


def check_number(
    name: str, value: Any, lowest: float = -math.inf, highest: float = math.inf, *, strict: bool = False
) -> None:
    """Refuse all but a finite number from `lowest` to `highest`, and `lowest` itself if `strict`."""
    is_finite = isinstance(value, Real) and math.isfinite(value)
    if not is_finite or not lowest <= value <= highest or (strict and value == lowest):
        limits = f" {'above' if strict else 'of at least'} {lowest:g}" if lowest > -math.inf else ""
        limits += f" and at most {highest:g}" if highest < math.inf else ""
        raise InputError(f"{name} must be a finite number{limits}, not {value!r}.")
