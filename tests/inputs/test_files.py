import gzip
import json
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some

from stability import InputError, StabilityWarning
from stability.inputs.files import read_table, sheet

CLEAN = pd.DataFrame(
    {
        "âge": [61, 47, 80, 35, 52, 70],
        "ward": ["Médecine", "ICU", "ICU", "Médecine", "ICU", "Médecine"],
        "lactate": [1.25, np.nan, 4.5, 1234.5, 0.75, 2.0],
        "admitted": pd.to_datetime([f"2024-0{month}-{3 * month + 9}" for month in range(1, 7)]),
        "smoker": [True, False, False, True, False, False],
        "died": ["no", "no", "yes", "no", "yes", "yes"],
    }
)
NAMES = list(CLEAN.columns)


def csv_text(table=CLEAN, **options):
    return table.to_csv(index=False, **{"lineterminator": "\n", **options})


def assert_clean(table):
    assert table.astype(object).fillna("gap").to_dict("list") == CLEAN.astype(object).fillna("gap").to_dict(
        "list"
    )


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


FORMS = {
    "plain": csv_text(),
    "tabs": csv_text(sep="\t"),
    "bars": csv_text(sep="|"),
    "decimal commas": csv_text(sep=";", decimal=","),
    "quoted decimal commas": csv_text(decimal=","),
    "thousands points": csv_text(sep=";", decimal=",").replace("1234,5", "1.234,5"),
    "thousands commas": csv_text().replace("1234.5", '"1,234.5"'),
    "percent": csv_text().replace("0.75", "75%"),
    "crlf": csv_text(lineterminator="\r\n"),
    "cr": csv_text(lineterminator="\r"),
    "quoted": csv_text(quoting=1),
    "padded": csv_text(sep=";").replace(";", " ; "),
    "empty rows": csv_text().replace("\n47", "\n\n  \n,,,,,\n47") + "\n , ,,,,\n,,\n",
    "title": 'Ward export\n"Made on:\nMonday",2024\n\n' + csv_text(),
    "padded title": "Ward export;;;;;\n;;;;;\n" + csv_text(sep=";", decimal=","),
    "separator line": "sep=;\n" + csv_text(sep=";"),
    "trailing separator": csv_text().replace("\n", ",\n"),
    "day first": csv_text(date_format="%d/%m/%Y"),
    "month first": csv_text(date_format="%m/%d/%Y %H:%M"),
    "month names": csv_text(date_format="%d %b %Y"),
    "booleans": csv_text().replace("True", "tRUE "),
    "decomposed accents": csv_text().replace("é", "e\u0301", 1).replace("â", "a\u0302"),
    **{word: csv_text(na_rep=word) for word in ["NA", "N/A", "null", "NULL", "Null", " NA ", "NaN", " "]},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("columns", [NAMES, []], ids=["named", "unnamed"])
def test_every_form_of_text_gives_the_clean_table(read, form, columns):
    assert_clean(read(FORMS[form], columns=columns))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", ["plain", "decimal commas", "title", "crlf"])
def test_encodings(read, encoding, form):
    assert_clean(read(FORMS[form].encode(encoding), columns=NAMES))


def test_an_accent_far_into_a_windows_file(read):
    table = read(("x,ward\n" + "1,ICU\n" * 20_000 + "2,Médecine €\n").encode("cp1252"))
    assert table.ward.iloc[-1] == "Médecine €"


def test_other_formats(tmp_path, read):
    CLEAN.to_parquet(tmp_path / "t.parquet")
    CLEAN.to_excel(tmp_path / "t.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    assert_clean(read_table(tmp_path / "t.parquet"))
    assert_clean(read_table(tmp_path / "t.XLSX"))
    assert_clean(read(gzip.compress(csv_text().encode()), "t.csv.gz"))
    records = CLEAN.astype({"admitted": str}).to_json(orient="records", lines=True, force_ascii=False)
    for content in [records, records.replace("null", '"N/A"'), records.encode("utf-16"), "\ufeff" + records]:
        assert_clean(read(content, "t.jsonl", columns=NAMES))


def test_names_come_back_as_typed(read):
    content = csv_text(CLEAN.rename(columns=lambda name: f" {name.upper()} "))
    table = read(
        content, columns=["died"], optional=["Ward", "absent"], categorical=["gone"], complete=["lost"]
    )
    assert list(table.columns) == ["Ward", "died"]
    assert list(read(content, columns=["died"], keep_all=True).columns)[-2:] == ["SMOKER", "died"]


def test_labels_in_another_case_are_merged_aloud(read):
    with pytest.warns(StabilityWarning, match="'YES' as 'yes'"):
        table = read(csv_text().replace("yes", " YES", 1), columns=NAMES)
    assert_clean(table)
    assert "'died'" in table.attrs["warnings"][0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (csv_text().replace("False,yes", "yes", 1), "Row 4 has 5 cells, not 6.*'died'"),
        ("Title\n\n" + csv_text().replace("False,yes", "False,yes,x", 1), "Row 6 has 7 cells.*'died'"),
        (csv_text().replace("smoker", "ward"), "repeats the name 'ward', in columns 2 and 5"),
        (csv_text().replace("4.5\x2c", "high,", 1), "Row 4, column 'lactate': 'high'"),
        (csv_text().replace("\n47", "\n\n \n47").replace("\n80", "\nold"), "Row 6, column 'âge': 'old'"),
        (csv_text().replace("0.75", '"0,75"'), "Row 6, column 'lactate': '0,75'"),
        (csv_text().replace("0.75", "inf"), "Row 6, column 'lactate': the value is infinite"),
        (csv_text().replace("2024-02-15", "2024-02-30"), "Row 3, column 'admitted'.*date"),
        (csv_text().replace(",yes", ",", 1), "Row 4, column 'died': the value is missing"),
        (csv_text().replace(",yes", ',"yes', 1), "Row 4, column 'died': a quote"),
        (csv_text() + "345,Total,,,,\n", "Row 8 says 'Total'"),
        (csv_text().replace("lactate", "lactat"), "no column 'lactate'. Did you mean 'lactat'"),
        (",".join(NAMES) + "\n", "no rows"),
        (",".join(NAMES) + "\n\n,,,,,\n", "no rows"),
        ("", "empty"),
        (csv_text().encode("utf-16-le"), "not text|no column"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_faults_name_the_file_the_row_and_the_column(read, content, message):
    with pytest.raises(InputError, match=rf"t\.csv: .*({message})"):
        read(content, columns=NAMES, complete=["died"])


@pytest.mark.parametrize(
    ("content", "message"),
    [("d\n01/02/2024\n03/04/2024\n", "day first or month first"), ("d;e\n1,234;1\n5;2\n", "decimal comma")],
)
def test_what_could_mean_two_things_is_refused(read, content, message):
    with pytest.raises(InputError, match=f"Row 2.*{message}"):
        read(content, columns=["d"])


def test_a_thousands_point_follows_the_rest_of_the_file(read):
    assert read("cost;p\n1.234;0,5\n999;0,25\n").cost.tolist() == [1234, 999]


def test_numbers_turn_categorical_only_when_declared_or_aloud(read):
    content = "code,x\n" + "".join(f"0{row},{row}\n" for row in range(9)) + "V45,9\n"
    assert read(content, categorical=["code"]).code.tolist()[-2:] == ["08", "V45"]
    with pytest.warns(StabilityWarning, match="Row 11, column 'code'"):
        assert read(content).code.dtype == "category"
    censored = "x\n" + "<0.5\n" * 30 + "".join(f"{row}.5\n" for row in range(30))
    with pytest.raises(InputError, match=r"Row 2.*first of 30"):
        read(censored, columns=["x"])


def test_a_stray_word_in_a_long_column_of_distinct_numbers(read):
    content = "id,x\n" + "".join(f"P{row},{row}.5\n" for row in range(110_000))
    assert read(content + "Q, NA\n").x.iloc[-2:].fillna(0).tolist() == [109_999.5, 0]
    with pytest.raises(InputError, match="Row 110002, column 'x': 'high'"):
        read(content + "Q,high\n", columns=["id", "x"])


def test_a_row_with_data_only_in_other_columns_is_kept(read):
    assert len(read("x,note\n1,a\n,b\n2,c\n", columns=["x"])) == 3


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        worksheet = workbook.create_sheet(title)
        for row in rows:
            worksheet.append(row)
    workbook.save(path)
    return path


def test_workbooks(tmp_path):
    path, rows = tmp_path / "t.xlsx", [["x", "y"], [1 / 3, 0], [1.234, 1], ["0,5", 1], [2, 0], [3, 0]]
    table = read_table(save_workbook(path, notes=[["Read me"]], data=rows), columns=["x"])
    assert table.x.tolist() == pytest.approx([1 / 3, 1.234, 0.5, 2, 3], rel=1e-15)
    with pytest.raises(InputError, match=r"\['train', 'test'\]"):
        read_table(save_workbook(path, train=rows, test=rows), columns=["x"])
    with pytest.raises(InputError, match="Row 7, column 'x': '#DIV/0!'"):
        read_table(save_workbook(path, data=[*rows, ["#DIV/0!", 1]]), columns=["x"])


def test_faults_in_json_lines(read):
    good = [json.dumps({"x": row}) for row in range(9)]
    for bad, message in [
        ('{"x": "high"}', "Row 10, column 'x'"),
        ('{"x": 1, "x": 2}', "Line 10.*'x'"),
        ("{", "Line 10"),
    ]:
        with pytest.raises(InputError, match=message):
            read("\n".join([*good, bad]), "t.jsonl", columns=["x"])


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"zip": ["02134", "10001"], "k": pd.Categorical(["1.5", "x"]), "n": [1, 2]}).to_parquet(path)
    with pytest.warns(StabilityWarning, match="'zip' stores digits as text"):
        table = read_table(path, categorical=["n"])
    assert table.to_dict("list") == {"zip": ["02134", "10001"], "k": ["1.5", "x"], "n": [1, 2]}


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("t.csv", "MAX_TEXT_BYTES"),
        ("t.csv.gz", "MAX_TEXT_BYTES"),
        ("t.xlsx", "MAX_WORKBOOK_BYTES"),
        ("t.parquet", "MAX_PARQUET_CELLS"),
    ],
)
def test_size_limits(tmp_path, monkeypatch, name, limit):
    table = pd.DataFrame({"x": np.zeros(300)})
    {"xlsx": table.to_excel, "parquet": table.to_parquet}.get(
        name[2:], lambda path: table.to_csv(path, index=False)
    )(tmp_path / name)
    monkeypatch.setattr(sheet, limit, 200)
    with pytest.raises(InputError, match="limit of 200"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.jsonl", "t.xlsx", "t.parquet", "t.xls"])
def test_absent_and_damaged_files(tmp_path, read, name):
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)
    with pytest.raises(InputError, match=name):
        read(bytes(range(256)), name, columns=["x"])


@given(
    some.lists(
        some.sampled_from([*'x,;\t"\n\r 1.', "é", "NA", "true", "1/2/2020", "x,y\n", "1,2\n"]), max_size=25
    )
)
def test_any_text_gives_a_table_or_an_input_error(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("text") / "t.csv"
    path.write_bytes("".join(pieces).encode())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", StabilityWarning)
        try:
            outcome = len(read_table(path)) > 0
        except InputError as error:
            outcome = str(error).startswith(str(path))
    assert outcome


@given(some.lists(some.floats(allow_nan=False, allow_infinity=False), min_size=1), some.sampled_from(".,"))
def test_numbers_survive_a_round_trip(tmp_path_factory, numbers, mark):
    path = tmp_path_factory.mktemp("numbers") / "t.csv"
    pd.DataFrame({"x": numbers, "p": 0.5}).to_csv(path, sep=";", decimal=mark, index=False)
    assert read_table(path, columns=["x"]).x.tolist() == numbers


@pytest.mark.parametrize("form", ["{} kg", "${}", "{} €", "{} µg/L"])
def test_a_measurement_with_its_unit_does_not_become_categories(read, form):
    content = "x,y\n" + "".join(f"{form.format(row % 30 + 0.5)},1\n" for row in range(90))
    with pytest.raises(InputError, match=r"Row 2, column 'x'.*a number with a unit"):
        read(content, columns=["x"])
    assert read(content, categorical=["x"]).x.nunique() == 30


def test_labels_that_start_with_a_number_stay_labels(read):
    rows = (f"{row % 3} mg,{row} {['North', 'South'][row % 2]}\n" for row in range(60))
    assert read("dose,ward\n" + "".join(rows), columns=["dose", "ward"]).nunique().tolist() == [3, 60]


@pytest.mark.parametrize("word", ["Médecine", "°C", "São", "≥5", "✓"])
@pytest.mark.parametrize("rows", [1, 50])
def test_utf_8_is_never_taken_for_another_encoding(read, word, rows):
    assert read("x,ward\n" + f"1,{word}\n2,a\n" * rows).ward[0] == word
