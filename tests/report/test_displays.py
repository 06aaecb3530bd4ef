import io
import json
import unicodedata
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some
from matplotlib import pyplot

from stability.errors import InputError
from stability.report import notebook, plots, text, words


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def renamed(result, **names):
    source = json.dumps(result)
    for old, new in names.items():
        source = source.replace(f'"{old}"', json.dumps(new))
    return json.loads(source)


def one_line(shown):
    return " ".join(shown.split())


def test_a_curve_prints_a_table_and_one_sentence(curve):
    shown = one_line(text.curve_text(curve))
    assert "0.5 50% 0.120 0.110 to 0.130" in shown
    assert shown.endswith(
        "Under a shift in lactate, with age and sex held fixed, the Brier loss is 0.190 (95% interval "
        "0.170 to 0.220) in the worst 10% of the population, against 0.0800 with no shift."
    )


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"set": {"kind": "cressie_read", "k": 3}}, "within a Cressie-Read (k = 3) radius of 0.9"),
        ({"quantity": "metric", "loss": "auc", "note": "Not proven."}, "in a bad 10% of the population"),
        ({"quantity": "difference", "model": "a", "against": "b"}, "of a minus that of b"),
        ({"quantity": "regret", "model": "a", "against": "b"}, "of a exceeds that of b by 0.190"),
        ({"high": [0.1, "inf", "inf"]}, "0.170 to inf"),
        ({"at_population": True}, "held fixed, at the other site's case mix, the Brier loss"),
        ({"warnings": ["Few rows."]}, "Warning: Few rows."),
    ],
)
def test_each_kind_of_curve_is_worded_for_what_it_is(curve, change, phrase):
    assert phrase in one_line(text.curve_text({**curve, **change}))


def test_a_comparison_says_who_is_better_at_each_size_and_where_that_reverses(comparison):
    shown = one_line(text.comparison_text(comparison))
    assert "At alpha = 0, old has the lowest" in shown
    assert "At alpha = 0.5, the data cannot tell" in shown
    assert "At alpha = 0.9, new has the lowest" in shown
    assert "reverses near alpha = 0.5, between 0 and 0.9: old is better under smaller shifts" in shown


def test_an_explanation_lists_its_rules(explanation):
    assert "lactate not measured 30% 90% 0.200 (0.180 to 0.220) 0.100" in one_line(
        text.explanation_text(explanation)
    )


@given(some.floats(-1e12, 1e12, allow_subnormal=False))
def test_numbers_keep_three_digits_at_any_scale(value):
    assert float(words.number(value).replace(",", "")) == pytest.approx(value, rel=0.0051)


def test_a_narrow_interval_does_not_print_as_a_point():
    assert words.span(0.123401, 0.123449) == "0.12340 to 0.12345"


@given(some.text())
def test_printable_text_holds_no_control_character(name):
    assert not any(unicodedata.category(character) == "Cc" for character in words.printable(name))


def test_names_stay_text_in_a_terminal_and_a_notebook(comparison, explanation, curve):
    name = "\x1b[2J<script>\u202e"
    for result, as_text, as_html in [
        (curve, text.curve_text, notebook.curve_html),
        (comparison, text.comparison_text, notebook.comparison_html),
        (explanation, text.explanation_text, notebook.explanation_html),
    ]:
        result = renamed(result, lactate=name, old=name)
        assert r"\x1b[2J<script>\u202e" in as_text(result)
        assert r"\x1b[2J&lt;script&gt;\u202e" in as_html(result)
        assert not {"\x1b", "\u202e"} & set(as_text(result) + as_html(result))


def drawn_words(ax):
    picture = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    return " | ".join(ElementTree.fromstring(picture.getvalue()).itertext())


def test_names_stay_text_in_plots(comparison, explanation):
    maths = r"$\nonsense{ <b> $"
    (ax,) = plots.plot_comparison(renamed(comparison, old="_hidden", new=maths, labs="$a^$"))
    shown = drawn_words(ax)
    assert all(name in shown for name in ("_hidden", maths, "$a^$", "reversal"))
    first, second = plots.plot_profile(renamed(explanation, measured=maths, sex="$b^$"))
    assert maths in drawn_words(first)
    assert second.get_title("left") == "$b^$ (held fixed)"
    assert [bar.get_width() for bar in first.patches] == [0.7, 0.3, 0.1, 0.9]


def test_a_plot_draws_the_estimates_its_sites_and_an_unbounded_interval(curve):
    site = {"name": "Leeds", "size": 0.4, "risk": 0.1, "low": 0.09, "high": 0.11}
    far = {"name": "York", "size": "inf", "risk": None}
    ax = plots.plot_curve({**curve, "high": [0.084, 0.13, "inf"]}, sites=[site, far])
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), curve["estimate"])
    assert any(line.get_xydata().tolist() == [[0.4, 0.1]] for line in ax.lines)
    assert all(part in drawn_words(ax) for part in ("Leeds", "York (at inf)", "unbounded"))
    assert 0.19 < ax.get_ylim()[1] < 1


def test_the_names_of_sites_that_bunch_do_not_overprint(curve):
    ax = plots.plot_curve(curve, sites=[{"name": f"site {k}", "size": 0.85 + k / 200} for k in range(12)])
    ax.figure.draw_without_rendering()
    boxes = [name.get_window_extent() for name in ax.texts]
    assert len(boxes) == 12
    assert not any(box.count_overlaps(boxes) > 1 for box in boxes)


def test_models_differ_without_colour(comparison):
    (ax,) = plots.plot_comparison(comparison)
    old, new = (line for line in ax.lines if "interval" in line.get_label())
    assert old.get_linestyle() != new.get_linestyle()
    assert old.get_marker() != new.get_marker()


def test_the_wrong_number_of_axes_is_refused(comparison):
    with pytest.raises(InputError, match="1 panel, but got 2 axes"):
        plots.plot_comparison(comparison, pyplot.subplots(2)[1])


def test_a_profile_shows_a_range_and_a_long_title_in_full(explanation):
    level = "over 0.35 but at most 0.44"
    for column in explanation["profile"]:
        column |= {"column": "Missing(Bilirubin)", "levels": [level, *column["levels"][1:]]}
    panels = plots.plot_profile(explanation)
    figure = panels[0].figure
    figure.canvas.draw()
    assert panels[0].get_yticklabels()[0].get_text().split() == level.split()
    assert panels[-1].get_tightbbox().x1 <= figure.bbox.x1


@pytest.mark.parametrize("count", [1, 2, 12])
def test_the_legend_of_a_profile_covers_no_bar(explanation, count):
    even = [1 / count] * count
    for column in explanation["profile"]:
        column |= {"levels": [f"ward {level}" for level in range(count)], "overall": even, "worst_case": even}
    ax = plots.plot_profile(explanation)[0]
    ax.figure.canvas.draw()
    legend = ax.get_legend().get_window_extent()
    assert len(ax.patches) == 2 * count
    assert not any(bar.get_window_extent().overlaps(legend) for bar in ax.patches)
