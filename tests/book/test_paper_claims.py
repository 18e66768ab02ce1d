import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from mmdbook.paper import claims
from mmdbook.paper.claims import CLAIMS, NO, UNCLEAR, UNTESTABLE, YES, judge
from mmdbook.paper.curves import Errors, Interval, published
from mmdbook.paper.figures import MAIN, fit_height, styles
from mmdbook.paper.protocol import MANY_CLASSES, RATIOS, SIZES, UCI

COLUMNS = ["dataset", "design", "method", "seed", "n_y", "ratio", "error"]


def made_up(curves, datasets=UCI, noise=0.02, seed=0):
    """Ten seeds of errors that scatter around the given curves."""
    rng, rows = np.random.default_rng(seed), []
    for name in datasets:
        points = [(n, 0.5) for n in SIZES] if name in MANY_CLASSES else [(200, r) for r in RATIOS]
        for method, curve in curves.items():
            errors = curve * rng.lognormal(0, noise, (10, len(points)))
            rows += [
                (name, "main", method, s, *points[i], error)
                for (s, i), error in np.ndenumerate(errors)
            ]
    return Errors(pd.DataFrame(rows, columns=COLUMNS))


def test_the_interval_of_a_mean_is_students():
    errors = made_up({"MMD": 0.1}, ["german"])
    found, by_seed = errors.mean("german", "MMD"), errors.table("german", "MMD").mean(axis=1)
    low, high = stats.ttest_1samp(by_seed, 0).confidence_interval()
    assert found.value == pytest.approx(by_seed.mean())
    assert found.high - found.low == pytest.approx(high - low, rel=0.01)


def test_a_saving_names_the_point_that_it_shows():
    curves = {"MMD": 0.1, "MMD-MKL": 0.1}
    errors = made_up(curves, ["diabetes", "german", "shuttle"])
    errors.table("german", "MMD-MKL")[:, 3] /= 2
    assert judge(CLAIMS["40"], errors).place == "German, at the share 0.3"
    errors.table("shuttle", "MMD-MKL")[:, 1] /= 4
    assert judge(CLAIMS["40"], errors).place == "Shuttle, with 30 labels per class"


def test_intervals_are_paired_and_cover_a_known_ratio():
    errors = made_up({"MMD": 1.0, "EM": 1.0}, ["german"])
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        luck = rng.lognormal(0, 0.4, (10, 1))  # shared by the methods
        errors.table("german", "MMD")[:] = 0.8 * luck * rng.exponential(size=(10, 11))
        errors.table("german", "EM")[:] = luck * rng.exponential(size=(10, 11))
        found = errors.ratio("MMD", "EM", ["german"])
        covered.append(found.low < 0.8 < found.high)
    assert 0.92 < np.mean(covered) < 0.985


@pytest.mark.parametrize(
    ("low", "high", "claimed", "verdict"),
    [
        (0.90, 0.99, 0.8, YES),
        (0.75, 1.10, 0.8, UNCLEAR),
        (0.85, 1.10, 0.8, NO),
        (0.85, 1.10, np.nan, UNCLEAR),
        (1.01, 1.10, np.nan, NO),
        (0.85, 1.10, 1.2, UNCLEAR),
    ],
)
def test_the_rule_for_a_direction(low, high, claimed, verdict):
    middle = np.sqrt(low * high)
    assert claims.direction_verdict(Interval(middle, low, high), "below", claimed) == verdict
    mirrored = Interval(1 / middle, 1 / high, 1 / low)
    assert claims.direction_verdict(mirrored, "above", 1 / claimed) == verdict


@pytest.mark.parametrize(
    ("best", "noise", "verdict"), [(0.5, 0.02, YES), (0.8, 0.02, NO), (0.8, 0.3, UNCLEAR)]
)
def test_up_to_needs_only_one_point(best, noise, verdict):
    errors = made_up({"MMD": 0.1, "MMD-MKL": 0.1 * np.r_[best, np.ones(10)]}, ["german"], noise)
    assert judge(CLAIMS["40"], errors).verdict == verdict


def test_noise_alone_does_not_reproduce_a_gain():
    errors = made_up({"MMD": 0.1, "MMD-MKL": 0.1}, noise=0.8)
    assert claims.pointwise(errors.curve, UCI, ["MMD"]).min() < 0.6
    assert judge(CLAIMS["40"], errors).verdict == UNCLEAR


def test_a_fall_with_a_clear_rise_on_the_way_is_not_smooth():
    for curve, verdict in (([5, 4, 3, 2, 2], YES), ([5, 2, 4, 2, 1], NO)):
        errors = made_up({"MMD-MKL": np.array(curve) / 100}, ["shuttle"])
        assert judge(CLAIMS["smooth"], errors).verdict == verdict


def test_a_stand_in_gives_no_verdict_but_the_real_data_do():
    curves = {"MMD": 0.12, "MMD-MKL": 0.04}
    found = judge(CLAIMS["acoustic"], made_up(curves, ["anuran"]))
    assert (found.verdict, found.datasets) == (UNTESTABLE, ["anuran"])
    found = judge(CLAIMS["acoustic"], made_up(curves, ["anuran", "acoustic"]))
    assert (found.verdict, found.datasets) == (YES, ["acoustic"])


@pytest.mark.parametrize("key", CLAIMS)
@pytest.mark.parametrize("dataset", ["shuttle", "acoustic", "mine"])
def test_a_run_of_one_data_set_at_one_size_can_be_judged(key, dataset):
    rows = [(dataset, "main", "SMO-MKL", seed, 100, 0.5, 0.1 + seed / 100) for seed in range(3)]
    found = judge(CLAIMS[key], Errors(pd.DataFrame(rows, columns=COLUMNS)))
    assert found.verdict in (UNCLEAR, UNTESTABLE)


def test_our_error_is_set_against_the_published_one_at_the_same_sizes():
    theirs = dict(zip(SIZES, published("shuttle", "MMD"), strict=True))
    errors = {10: 2 * theirs[10], 70: 2 * theirs[70], 100: 0.5}
    rows = [
        ("shuttle", "main", "MMD", s, n, 0.5, error) for s in (0, 1) for n, error in errors.items()
    ]
    frame = pd.DataFrame(rows, columns=COLUMNS)
    assert Errors(frame).over_published("MMD", ["shuttle"]).value == pytest.approx(2)
    assert np.isnan(Errors(frame[frame.n_y == 100]).over_published("MMD", ["shuttle"]).value)


def test_a_curve_over_the_shares_takes_one_size():
    frame = pd.DataFrame({"dataset": "german", "n_y": [50, 100], "ratio": [0.1, 0.2]})
    with pytest.raises(ValueError, match="give a single n_y"):
        Errors(frame)


def test_one_failed_fit_leaves_a_claim_open():
    errors = made_up({"MMD": 0.1, "MMD-MKL": 0.01})
    errors.table("german", "MMD")[3] = np.nan
    assert {judge(CLAIMS[key], errors).verdict for key in ("mkl-mmd", "40")} == {UNCLEAR}


@pytest.mark.filterwarnings("ignore:divide by zero")  # one published error is exactly zero
@pytest.mark.parametrize("key", sorted(set(CLAIMS) - {"33", "em", "zhang", "median", "variance"}))
def test_the_published_figures_show_what_is_claimed(key):
    claim = CLAIMS[key]
    values = np.atleast_1d(claim.statistic(claim.source, claim.datasets))
    if claim.side == "above":
        assert values.max() > 1
    else:
        assert values.min() < 1 - (claim.gain or 0) + 1e-9


def test_the_gain_on_youtube_is_the_point_at_one_fifth():
    gains = 1 - claims.pointwise(published, ["youtube"], ["MMD"])
    assert gains[RATIOS.index(0.2)] == pytest.approx(0.33, abs=0.005)
    assert np.nanmax(gains) == pytest.approx(0.56, abs=0.005)


@pytest.mark.parametrize(("factor", "verdict"), [(0.3, YES), (3, NO)])
def test_the_variance_claim_is_about_the_spread_and_not_the_mean(factor, verdict):
    errors = made_up(dict.fromkeys(["MMD-MKL", "MMD", "PE-DR", "SMO-MKL"], 0.1))
    for name in UCI:
        table = errors.table(name, "MMD-MKL")
        table[:] = 0.1 / factor + factor * (table - 0.1)
    assert judge(CLAIMS["variance"], errors).verdict == verdict


def test_an_interval_covers_when_data_sets_have_different_numbers_of_seeds():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        rows = [
            (name, "main", "MMD", seed, 10, 0.5, rng.gamma(8, 1 / 8))
            for name, seeds in (("german", 30), ("shuttle", 10))
            for seed in range(seeds)
        ]
        errors = Errors(pd.DataFrame(rows, columns=COLUMNS))
        found = errors.interval(
            lambda curve: curve("german", "MMD")[0] * curve("shuttle", "MMD")[0]
        )
        covered.append(found.low < 1 < found.high)
    assert 0.92 < np.mean(covered) < 0.995


@pytest.mark.parametrize(("high", "top"), [(0.24, 1.05 * 0.24), (1e15, 1.5 * 0.2)])
def test_a_band_is_shown_whole_unless_it_would_flatten_the_curves(high, top):
    ours, theirs = Figure().subplots(1, 2, sharey=True)
    ours.plot([0, 1], [0.1, np.nan])
    ours.fill_between([0, 1], 0, high)
    theirs.plot([0, 1], [0.1, 0.2])
    fit_height(ours, theirs)
    assert ours.get_ylim() == pytest.approx((0, top))


def test_no_two_methods_of_a_figure_have_the_same_colour():
    methods = [*MAIN, "Classify and count", *(f"mine {number}" for number in range(12))]
    assert len({look["color"].lower() for look in styles(methods).values()}) == len(methods)


def test_a_claim_can_be_judged_under_another_design():
    rows = [
        (name, design, method, seed, 200, ratio, error * (1 + seed / 100))
        for design, errors in {"main": (0.2, 0.1), "raw": (0.1, 0.4)}.items()
        for method, error in zip(("MMD", "MMD (median)"), errors, strict=True)
        for name in (UCI if design == "main" else UCI[:2])
        for seed in range(3)
        for ratio in RATIOS
    ]
    errors = Errors(pd.DataFrame(rows, columns=COLUMNS))
    raw = judge(CLAIMS["median"], errors.under("raw"))
    assert (raw.verdict, raw.ours.value, raw.datasets) == (YES, pytest.approx(0.25), [*UCI[:2]])
    assert judge(CLAIMS["median"], errors).verdict == NO
