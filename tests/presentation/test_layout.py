"""Figures are fit to print: legible, whole, of the journal's width, and with no side effects."""

import io
import subprocess
import sys
from itertools import combinations

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from nsinfo import Estimate, plot
from nsinfo.plot import palette
from tests.presentation.layout import faults, words

BY_PARAMETER = (plot.information_bars, plot.prior_posterior, plot.information_triangle)
PANELS = (plot.prior_posterior, plot.temperature, plot.tension_posteriors)


def by_model(models, count):
    comparison = models.comparisons[count]
    return [
        (plot.information_bars, models.gains[:count]),
        (plot.evidence_decomposition, comparison),
        (plot.occam_plane, comparison),
        (plot.shannon_information, comparison),
        (plot.posterior_mass, comparison),
        (plot.temperature, models.curves[:count]),
        (plot.insertion_indexes, models.diagnoses[:count]),
        (plot.live_points, models.diagnoses[:count]),
    ]


def grid(n_rows, n_columns):
    rng = np.random.default_rng(0)
    return {
        (f"planck_2018_lensing vs survey_{i}", f"model_{j}"): Estimate(
            value := 3 * rng.random(), value + 0.1 * rng.standard_normal(20)
        )
        for i in range(n_rows)
        for j in range(n_columns)
    }


def assert_fit_for_mnras(draw, result):
    with plot.style("MNRAS"):
        figure = draw(result).figure
        width, height = (round(25.4 * side, 1) for side in figure.get_size_inches())
        assert width in (85.8, 178.5) and height < 230, draw
        assert faults(figure) == [], draw


@pytest.mark.parametrize("count", [1, 4, 30])
@pytest.mark.parametrize("draw", BY_PARAMETER)
def test_parameters(gains, draw, count):
    assert_fit_for_mnras(draw, gains[count])


@pytest.mark.parametrize("count", [2, 10])
def test_models(models, count):
    for draw, result in by_model(models, count):
        assert_fit_for_mnras(draw, result)


def test_tensions(tension):
    assert_fit_for_mnras(plot.tension, tension)
    assert_fit_for_mnras(plot.tension_posteriors, tension)
    assert_fit_for_mnras(plot.heat_map, grid(39, 8))


def test_the_callers_own_axes_outside_any_style(gains, models, tension):
    cases = [(draw, gains[4]) for draw in BY_PARAMETER] + by_model(models, 10)
    cases += [(plot.tension, tension), (plot.tension_posteriors, tension)]
    for draw, result in [*cases, (plot.heat_map, grid(6, 3))]:
        figure = plt.figure()
        key, target = ("fig", figure) if draw in PANELS else ("ax", figure.add_subplot())
        assert draw(result, **{key: target}) is target
        assert plt.get_fignums() == [figure.number] and faults(figure) == [], draw
        plt.close(figure)


@pytest.mark.parametrize("draw", BY_PARAMETER)
def test_axes_too_small_for_every_parameter_say_how_many_they_show(gains, draw):
    figure = plt.figure(figsize=(6, 4))
    draw(gains[30], **{"fig": figure} if draw in PANELS else {"ax": figure.add_subplot()})
    assert faults(figure) == []
    assert any("of 30 parameters" in text for text in words(figure))
    assert f"${gains[30]['x0'].label}$" in words(figure)


def test_neighbours_in_a_plain_grid_keep_clear_of_each_other(gains, models):
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4))
    plot.information_bars(gains[4], ax=left)
    plot.evidence_decomposition(models.comparisons[2], ax=right)
    assert left.get_tightbbox().x1 < right.get_tightbbox().x0 and faults(figure) == []


def test_the_check_of_layout_finds_each_kind_of_fault():
    figure = plt.figure()
    figure.add_axes((0.3, 0.3, 0.01, 0.4)).set_axis_off()
    figure.text(0.5, 0.5, "one")
    figure.text(0.5, 0.5, "two", size=6)
    figure.text(0.99, 0.1, "three")
    kinds = {fault.partition(":")[0] for fault in faults(figure)}
    assert kinds == {"small", "clipped", "overlap", "sliver"}


@pytest.mark.parametrize(
    ("journal", "widths"),
    [
        ("MNRAS", (85.8, 178.5)),
        ("A&A", (88, 180)),
        ("apj", (85.1, 180.3)),
        ("PRD", (86.5, 179.2)),
        ("JCAP", (154.6, 154.6)),
        ((80, 170), (80, 170)),
    ],
)
def test_a_saved_pdf_has_the_journals_width_and_no_type_3_font(gains, journal, widths):
    pdf = io.BytesIO()
    with mpl.rc_context({"savefig.bbox": "tight", "pdf.fonttype": 3}), plot.style(journal) as given:
        plot.information_bars(gains[1]).figure.savefig(pdf, format="pdf")
    assert given == widths
    points = float(pdf.getvalue().partition(b"/MediaBox [")[2].split()[2])
    assert points / 72 * 25.4 == pytest.approx(widths[0], abs=0.05)
    assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()


def test_a_style_ends_with_its_context_even_on_an_error(gains):
    plt.figure()  # which settles the backend, itself a setting
    before, width = dict(mpl.rcParams), plot.information_bars(gains[1]).figure.get_figwidth()
    with pytest.raises(ZeroDivisionError), plot.style("JCAP"):
        plot.information_bars(gains[1])
        raise ZeroDivisionError
    assert dict(mpl.rcParams) == before
    assert plot.information_bars(gains[1]).figure.get_figwidth() == width


def test_importing_changes_no_setting_and_leaves_pyplot_out():
    script = (
        "import sys, matplotlib as m; before = m.rcParams.copy(); import nsinfo.reports.report\n"
        "assert dict.items(m.rcParams) == dict.items(before)\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_runs_stay_apart_in_greyscale():
    greys = [np.dot(to_rgb(palette.colour(i)), [0.299, 0.587, 0.114]) for i in range(3)]
    assert min(abs(a - b) for a, b in combinations(greys, 2)) > 0.15
    assert len({palette.marker(i) for i in range(10)}) == 10
    assert len({palette.line(i)["linestyle"] for i in range(10)}) == 10
