"""Which columns a shift names, once its presets are spelt out and identifiers are left out."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from stability.errors import InputError
from stability.inputs.frames import Frame
from stability.inputs.identifiers import find_identifiers, left_out
from stability.inputs.labels import Label
from stability.shifts import TARGET, Missing, Role, Shift

Inputs = Sequence[tuple[Hashable, ...] | None]
"""Each model's own columns, or None for a model that does not name them."""


@dataclass(frozen=True)
class ShiftKeys:
    """`reserved` gives the role of each column that holds the label, groups, weights or losses."""

    frame: Frame
    label: Label | None
    label_key: Hashable
    reserved: Mapping[Hashable, str]

    def of(self, shift: Shift, named: Inputs) -> tuple[list[Hashable], list[Hashable], list[str]]:
        """Return the mutable keys, the immutable keys, and any doubts about them."""
        inputs: tuple[Hashable, ...] = ()
        doubts: list[str] = []
        if {Role.INPUTS, Role.EVERYTHING}.intersection(shift.mutable + shift.immutable):
            inputs, doubts = self._inputs(named)
        everything = (*inputs, TARGET) if self.label else inputs
        meaning = {Role.INPUTS: inputs, Role.EVERYTHING: everything, self.label_key: (TARGET,)}
        mutable, immutable = (
            list(dict.fromkeys(key for term in side for key in meaning.get(term, (term,))))
            for side in (shift.mutable, shift.immutable)
        )
        if both := [key for key in mutable if key in immutable]:
            raise InputError(f"{both[0]!r} is both mutable and immutable. Keep it in one of the two.")
        plain = [key for key in mutable + immutable if not isinstance(key, Missing | Role)]
        identifiers = find_identifiers(self.frame, plain)
        mutable, immutable = (
            [key for key in side if key not in identifiers] for side in (mutable, immutable)
        )
        if shift.is_joint:
            return mutable, immutable, []
        if not mutable:
            reason = f"once the identifiers {identifiers} are left out" if identifiers else "in X"
            raise InputError(f"There is no mutable column {reason}. Name one that describes the rows.")
        return mutable, immutable, [*doubts, *left_out(identifiers)]

    def _inputs(self, named: Inputs) -> tuple[tuple[Hashable, ...], list[str]]:
        own = tuple(dict.fromkeys(key for keys in named for key in keys or ()))
        if None not in named:
            return own, []
        # Among the inputs, a copy of the label would hide a concept shift altogether.
        names = () if self.frame.is_array else self.frame.names
        copies = [key for key in names if self.label and self.label.equals(self.frame.cells(key))]
        roles = {**dict.fromkeys(copies, "y"), **self.reserved}
        doubts = [
            f"Column {key!r} serves as {role}, so it was not taken as one of the model's inputs."
            for key, role in roles.items()
            if key != self.label_key and key not in own
        ]
        return tuple(key for key in self.frame.names if key in own or key not in roles), doubts
