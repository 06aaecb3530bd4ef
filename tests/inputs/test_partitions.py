"""A Dask frame must give what the same rows give in memory."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import stability as st
from stability.inputs.batches import Request, open_source, sampling_draws
from stability.inputs.files import read_table
from stability.parallel import Workers

N, LEARNT = 6000, 1000
SHIFT = st.Shift(["ward", "x"], [st.TARGET])
OPTIONS = {"within": st.Subsample([0, 0.8]), "learning_rows": LEARNT}
rng = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {"x": rng.normal(size=N), "ward": rng.choice(list("abc"), N), "g": rng.integers(2000, size=N)}
)
ROWS["p"] = 1 / (1 + np.exp(-ROWS.x))
ROWS["y"] = (rng.random(N) < np.where(ROWS.ward == "a", 1 - ROWS.p, ROWS.p)).astype(int)
# Sorted, so that no partition by itself shows all the classes or levels.
ROWS = ROWS.sort_values(["y", "ward"], ignore_index=True)
UNSAMPLED = int(sampling_draws(0, 0, N).argmax())
MODEL = LogisticRegression().fit(ROWS[["x"]], ROWS.y)


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def split(rows=ROWS):
    return dd.from_pandas(rows, npartitions=6)


def gathered(source, read):
    parts = source.map(lambda batch: (batch.position, read(batch)), Workers(), "")
    position, values = map(np.concatenate, zip(*parts, strict=True))
    assert sorted(position) == list(range(N))
    return values[np.argsort(position)]


def test_few_rows_give_exactly_the_numbers_in_memory():
    frame = split()
    assert (
        st.evaluate(frame.p, frame, frame.y, SHIFT).to_dict() == st.evaluate("p", ROWS, "y", SHIFT).to_dict()
    )


WORDS = np.array(["lived", "died"])[ROWS.y]


@pytest.mark.parametrize(
    ("model", "rows", "scoring"),
    [
        ("p", ROWS, {}),
        (MODEL, ROWS, {"loss": "log_loss"}),
        (MODEL.predict, ROWS, {}),
        (lambda table: table.p, ROWS.assign(y=WORDS), {"pos_label": "died"}),
        (lambda table: np.column_stack([1 - table.p, table.p]), ROWS.assign(y=WORDS), {}),
        ("p", ROWS.assign(y=np.arange(N) // 100), {"loss": "squared_error"}),
        ("p", ROWS.assign(y=np.where(ROWS.index == 17, "rare", WORDS), p="died"), {}),
        ("p", ROWS, {"loss": lambda y, p: abs(y - p)}),
    ],
)
def test_every_partition_is_read_as_the_whole_is(model, rows, scoring):
    def read(batch):
        columns = batch.columns["m", "s"]
        described = [
            list(map(column.describe, column.values))
            for column in (columns.mutable + columns.immutable).columns
        ]
        return np.column_stack([batch.losses["m"].values.round(9), batch.in_sample, *described])

    whole, parts = (
        open_source(Request(X, "y", {"m": model}, {"s": SHIFT}, scoring), LEARNT, 0)
        for X in (rows, split(rows))
    )
    np.testing.assert_array_equal(gathered(parts, read), gathered(whole, read))


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
def test_a_jagged_prediction_gets_the_same_allowance_as_in_memory():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(3000, 4)), columns=["a", "b", "c", "y"])
    rows["p"] = np.sign(np.sin(5 * rows.a) * rows.b) + np.sign(np.sin(7 * rows.c))
    parted, whole = (st.evaluate("p", table, "y", st.Shift(list("abc"))) for table in (split(rows), rows))
    assert np.array_equal(parted.high, whole.high)
    assert (whole.high > st.worst_case_risk(rows, (rows.y - rows.p) ** 2, st.Shift(list("abc"))).high).any()


def test_the_curve_agrees_with_the_one_in_memory():
    weighted = ROWS.assign(w=np.where(ROWS.index < 1000, 0, 1 + ROWS.y))
    whole, parts = (
        st.evaluate("p", X, "y", SHIFT, sample_weight="w", **OPTIONS) for X in (weighted, split(weighted))
    )
    assert parts.n == N
    assert parts.estimate[0] == pytest.approx(whole.estimate[0])
    assert parts.estimate[1] == pytest.approx(whole.estimate[1], abs=whole.std_error[1])
    assert parts.std_error == pytest.approx(whole.std_error, rel=0.1)
    assert np.corrcoef(parts.weights(0.8), whole.weights(0.8))[0, 1] > 0.8
    constant_risks = [curve.to_dict()["diagnostics"]["constant_risk"] for curve in (parts, whole)]
    assert constant_risks[0] == pytest.approx(constant_risks[1], abs=0.02)


@pytest.mark.parametrize("kind", [int, str, "category"])
def test_groups_stay_whole_across_partitions(kind):
    frame = split().astype({"g": kind})
    source = open_source(Request(frame, "y", {"m": "p"}, {"s": SHIFT}, groups=frame.g), LEARNT, 0)
    block = gathered(source, lambda batch: np.full(len(batch), batch.position[0]))
    is_learnt = gathered(source, lambda batch: batch.in_sample >= 0)
    assert pd.DataFrame({"block": block, "is_learnt": is_learnt}).groupby(
        ROWS.g
    ).nunique().max().tolist() == [1, 1]
    assert is_learnt.sum() == len(source.sample) == pytest.approx(LEARNT, rel=0.2)


def test_a_few_large_groups():
    rows = ROWS.assign(g=np.arange(N) % 6)
    assert st.evaluate("p", rows, "y", SHIFT, groups="g", **OPTIONS).n == N
    with pytest.raises(st.InputError, match="Raise learning_rows"):
        st.evaluate("p", split(rows), "y", SHIFT, groups="g", **OPTIONS)


@pytest.mark.parametrize("bad", [[UNSAMPLED], range(2500, 4000)], ids=["outside the sample", "inside it"])
@pytest.mark.parametrize("groups", [None, "g"])
def test_a_bad_value_in_any_partition_is_counted_and_located(bad, groups):
    rows = ROWS.assign(p=ROWS.p.mask(ROWS.index.isin(bad)))
    request = Request(split(rows), "y", {"m": "p"}, {"s": SHIFT}, groups=groups)
    with pytest.raises(st.InputError, match=f"in {len(bad):,} of 6,000 rows, first in row {bad[0]} "):
        list(open_source(request, LEARNT, 0).map(len, Workers(), ""))


def test_what_the_sample_cannot_tell_comes_from_all_rows():
    def losses(rows, scoring, are_losses):
        request = Request(split(rows), "y", {"m": "p"}, {"s": SHIFT}, scoring, are_losses)
        return open_source(request, LEARNT, 0).sample.losses["m"]

    assert losses(ROWS.assign(p=ROWS.y), {}, True).range == (0, 1)
    with_outlier = losses(ROWS.assign(p=ROWS.y.mask(ROWS.index == UNSAMPLED, 50)), {}, True)
    assert with_outlier.values.max() == 1
    assert with_outlier.range == (-np.inf, np.inf)
    certain = ROWS.assign(p=ROWS.p.mask(ROWS.index % 100 == 0, 1))
    (doubt,) = losses(certain, {"loss": "log_loss"}, False).warnings
    assert doubt.startswith("60 probabilities")


def test_a_folder_of_parquet_files_with_empty_ones_and_their_own_categories(tmp_path):
    wide = ROWS.assign(**{f"unused {number}": 0.5 for number in range(20)})
    for number in range(7):
        part = wide[1000 * number : 1000 * (number + 1)].astype({"ward": "category"})
        part.assign(ward=part.ward if len(part) else pd.Categorical([], ["a"])).to_parquet(
            tmp_path / f"{number}.parquet"
        )
    frame = read_table(tmp_path, columns=["X", "ward", "p", "y"], keep_all=True)
    models = {"two columns": frame[["p"]].assign(q=1 - frame.p)[["q", "p"]], "one": frame.p}
    result = st.compare(models, frame[["X", "ward"]], frame.y, {"s": st.Shift.covariate()}, **OPTIONS)
    assert result.curve("one", "s").estimate[0] == pytest.approx(np.mean((ROWS.p - ROWS.y) ** 2))
    assert result.difference("one", "two columns", "s").estimate == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (ROWS.y, "name or a Dask series"),
        (dd.from_pandas(ROWS.y, npartitions=2), "same 6 partitions"),
        ("z", "no column 'z'"),
    ],
)
def test_labels_that_do_not_go_with_the_frame(y, message):
    with pytest.raises(st.InputError, match=message):
        st.evaluate("p", split(), y, SHIFT, **OPTIONS)


def test_rivals_face_one_shift_and_errors_name_the_model():
    models = {"x": MODEL, "g": LogisticRegression().fit(ROWS[["g"]], ROWS.y)}
    shifts = {"s": st.Shift.covariate()}
    source = open_source(Request(ROWS, "y", models, shifts), N, 0)
    first, second = (source.sample.columns[name, "s"].mutable for name in models)
    assert first.names == second.names == ["x", "g"]
    assert first.columns[0] is second.columns[0]
    source = open_source(Request(ROWS, "y", {**models, "bare": "p"}, shifts), N, 0)
    assert source.sample.columns["x", "s"].mutable_names == ["x", "ward", "g", "p"]
    with pytest.raises(st.InputError, match="Model 'bad': The prediction is missing or infinite in 6,000"):
        st.compare({**models, "bad": np.full(N, np.nan)}, ROWS, "y", shifts)
