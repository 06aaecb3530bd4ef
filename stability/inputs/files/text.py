"""Delimited text and JSON Lines, read by Arrow."""

from __future__ import annotations

import csv
import gzip
import io
import itertools
import json
import re
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from pyarrow import json as arrow_json

from stability.errors import InputError
from stability.inputs.columns import as_arrow
from stability.inputs.files import sheet
from stability.inputs.files.headers import SEARCHED_ROWS, Request, find_header, positions_by_name
from stability.inputs.files.sheet import Sheet, check_limit
from stability.inputs.files.spelling import MISSING_WORDS, decimal_mark

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_BLOCK_BYTES = 2**22
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n)|[^\r\n]+")


def read_delimited(path: Path, request: Request) -> Sheet:
    data = _utf8(path)
    head = [line[0] for line in itertools.islice(_LINE.finditer(data), 2 * SEARCHED_ROWS)]
    lines = [line.decode(errors="ignore") for line in head]
    first_rows = {delimiter: _split(lines, delimiter) for delimiter in _DELIMITERS}
    headers = {delimiter: find_header(rows, request.wanted) for delimiter, (rows, _) in first_rows.items()}
    delimiter = max(headers, key=lambda delimiter: headers[delimiter].merit)
    header, (rows, last_lines) = headers[delimiter], first_rows[delimiter]
    check_limit(len(header.names), sheet.MAX_COLUMNS, "columns")
    located = request.locate(header.names)
    as_text = {str(at): pa.string() for at, name in located.items() if request.is_categorical(name)}
    mark = decimal_mark(cell for row in rows[header.row + 1 :] for cell in row)
    start = sum(map(len, head[: last_lines[header.row]]))
    body, has_quotes = pa.py_buffer(data)[start:], data.find(b'"', start) >= 0
    if not body.size:
        raise InputError("It has a header but no rows.")
    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "error" if row.text.strip(f' \t"{delimiter}') else "skip"

    def read(use_threads: bool) -> pa.Table | None:
        ragged.clear()
        names = [str(position) for position in range(len(header.names))]
        try:
            return arrow_csv.read_csv(
                body,
                arrow_csv.ReadOptions(use_threads=use_threads, block_size=_BLOCK_BYTES, column_names=names),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False,
                    column_types=as_text,
                    null_values=[form(word) for word in MISSING_WORDS for form in (str.lower, str.upper)],
                    strings_can_be_null=True,
                    auto_dict_encode=True,
                    decimal_point=mark or ".",
                ),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise
            return None

    table = read(use_threads=True)
    if ragged:  # Arrow numbers rows only when it reads on one thread
        table = read(use_threads=False)
    if table is None:
        raise _ragged_row(ragged[-1], header.row + 1, header.names)
    numbers = np.arange(header.row + 2, header.row + 2 + table.num_rows + len(ragged), dtype=np.int32)
    numbers = np.delete(numbers, [row.number - 1 for row in ragged])
    result = Sheet(header.names, table.columns, numbers, mark)
    if has_quotes and data.count(b"\n" if b"\n" in data else b"\r") > numbers.max(initial=0):
        _check_quotes_close(result, delimiter)
    return result


def _split(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=delimiter)
    rows, last_lines = [], []
    try:
        for row in itertools.islice(reader, SEARCHED_ROWS):
            rows.append(row)
            last_lines.append(reader.line_num)
    except csv.Error:  # the wrong delimiter can make one cell of a very long line
        pass
    return rows, last_lines


def _ragged_row(row: Any, rows_above: int, names: list[str]) -> InputError:
    if row.actual_columns < len(names):
        where = f"It ends before column {names[row.actual_columns]!r}."
    else:
        where = f"It runs past the last column, {names[-1]!r}. Put quotes around text that holds a separator."
    number, cells = row.number + rows_above, row.actual_columns
    return InputError(f"Row {number} has {cells} cell{'s' * (cells > 1)}, not {len(names)}. {where}")


def _check_quotes_close(result: Sheet, delimiter: str) -> None:
    # An open quote takes the rows after it into one cell, with no complaint from the reader.
    separators = min(max(len(result.names) - 1, 1), 1000)
    whole_row = rf"[\r\n]([^{delimiter}\r\n]*[{delimiter}]){{{separators}}}"
    for name, column in zip(result.names, result.columns, strict=True):
        if result.is_text(column):
            is_swollen = pc.match_substring_regex(column.cast(pa.string()), whole_row)
            position = pc.index(is_swollen, True).as_py()
            if position >= 0:
                raise InputError(
                    f"Row {result.rows[position]}, column {name!r}: a quote opens and takes in the next rows."
                )


def read_json_lines(path: Path) -> Sheet:
    data = _utf8(path)
    try:
        table = arrow_json.read_json(pa.py_buffer(data), arrow_json.ReadOptions(block_size=_BLOCK_BYTES))
    except pa.ArrowInvalid:  # Arrow takes no key with values of two types, such as 1.5 and "NA"
        table = _read_mixed_records(data)
    return Sheet(table.column_names, table.columns, np.arange(1, table.num_rows + 1))


def _read_mixed_records(data: bytes) -> pa.Table:
    def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            positions_by_name([name for name, _ in pairs])
        return record

    decoder = json.JSONDecoder(object_pairs_hook=unrepeated)
    records = []
    for number, line in enumerate(data.splitlines(), start=1):
        if not line.strip():
            continue
        try:
            records.append(decoder.decode(line.decode()))
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at character {error.colno}"
            raise InputError(f"Line {number} is not one JSON object: {cause}.") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"Line {number}: {error}") from error
        if not isinstance(records[-1], dict):
            raise InputError(f"Line {number} is not a JSON object. JSON Lines has one object on each line.")
    names = dict.fromkeys(name for record in records for name in record)
    check_limit(len(names), sheet.MAX_COLUMNS, "columns")
    columns = {name: np.fromiter((record.get(name) for record in records), object) for name in names}
    return pa.table({name: as_arrow(values) for name, values in columns.items()})


def _utf8(path: Path) -> bytes:
    check_limit(path.stat().st_size, sheet.MAX_TEXT_BYTES, "bytes")
    data = _unzipped(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    # Odd characters are no reason to refuse a table, so no text counts as too messy.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    # Not `matches.best()`, which can take sound UTF-8 such as "Médecine" for Windows-1252.
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in data[:4].decode(match.encoding, "ignore"):
        raise InputError("It is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark.")
    data = data if match.encoding == "utf_8" and not match.bom else str(match).encode()
    if not data or data.isspace():
        raise InputError("It is empty.")
    return data


def _unzipped(path: Path) -> bytes:
    data = io.BytesIO()
    with gzip.open(path) as file:
        while data.write(file.read(_BLOCK_BYTES)):
            check_limit(data.tell(), sheet.MAX_TEXT_BYTES, "bytes")
    return data.getvalue()
