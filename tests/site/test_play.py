"""The figures to play with: what a browser shows, against what the library computes."""

import re
from functools import cache

import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from scipy.optimize import linprog
from sklearn.neighbors import NearestCentroid

from mmdbook.play import FIGURES, data, html
from mmdbook.populations import gaussian_classes, gaussian_gram
from mmdbook.programs import toy
from mmdlib import AutoQuantifier, MMDQuantifier, bounds, simplex
from mmdlib.discrepancy import biased_squared_mmd
from mmdlib.kernels import Gaussian, WeightedSum

from .outline import CHAPTERS, SITE
from .reader import PHONE, SETTLE, Reader

OUT_OF_FRAME = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const [inner, outer] = [text, text.closest("svg")].map(node => node.getBoundingClientRect());
    return inner.left < outer.left - 2 || inner.right > outer.right + 2;
}).map(text => text.textContent)"""
CUT_OFF = """() => [...document.querySelectorAll(".play-slider > span")]
    .filter(label => label.scrollWidth > label.clientWidth).map(label => label.innerText)"""
EVERY_SENTENCE = """name => {
    const slider = document.querySelector(`input[name=${name}]`);
    return Array.from({length: Number(slider.max) + 1}, (_, position) => {
        slider.value = position;
        slider.dispatchEvent(new Event("input", {bubbles: true}));
        return document.querySelector(".play-says").innerText;
    });
}"""
HEADER = 60  # pixels of a phone's screen that the site's toolbar covers
cached_html = cache(html)


class Player(Reader):
    def __init__(self, browser, folder, name, **options):
        head = '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=390">'
        (folder / "page.html").write_text(f"{head}<article>{cached_html(name)}</article>", "utf-8")
        super().__init__(browser, folder, **options)
        self.open("page.html")

    def shown(self):
        """The state of the controls and the numbers drawn, in one dictionary."""
        shown = self.page.locator(".play").evaluate("figure => figure.shown")
        return shown["state"] | shown["numbers"]

    def set(self, **positions):
        for name, position in positions.items():
            inputs = self.page.locator(f"input[name={name}]")
            if inputs.first.get_attribute("type") == "radio":
                inputs.nth(position).check()
            else:
                inputs.fill(str(position))
        assert not self.faults
        return self.shown()

    def says(self):
        return self.page.locator(".play-says").inner_text()

    def drawing(self):
        return self.page.locator("svg").evaluate_all("all => all.map(svg => svg.innerHTML).join()")


@pytest.fixture
def play(browser, tmp_path):
    return lambda name, **options: Player(browser, tmp_path, name, **options)


def column(values):
    return np.asarray(values, dtype=float)[:, None]


def matcher(kernel, zeros, ones):
    labels = np.repeat([0, 1], [len(zeros), len(ones)])
    return MMDQuantifier(kernel, standardize=False).fit(np.vstack([zeros, ones]), labels)


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_is_in_the_book(name):
    pages = ((SITE / f"{page}.html").read_text(encoding="utf-8") for page in CHAPTERS)
    assert any(f'data-figure="{name}"' in page for page in pages)


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_answers_to_keyboard_mouse_and_touch_on_a_phone(play, name):
    player = play(name, viewport=PHONE, has_touch=True, is_mobile=True)
    page, handles = player.page, player.page.locator("svg.play-drag, button[value='1']")
    target = (handles if handles.count() else page.locator("input[type=range]")).first

    def drag():
        target.hover()
        box = target.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + box["height"] / 2, steps=2)
        page.mouse.up()

    page.keyboard.press("Tab")
    for act in (lambda: page.keyboard.press("ArrowRight"), target.tap, drag):
        sentence, drawing = player.says(), player.drawing()
        act()
        assert player.says() != sentence
        assert player.drawing() != drawing

    for slider in page.locator("input[type=range]").all():
        for end in ("Home", "End"):
            slider.press(end)
            assert not {"NaN", "Infinity", "undefined"} & set(
                re.findall(r"[A-Za-z]{3,}", player.drawing() + player.says())
            )
    assert page.evaluate(OUT_OF_FRAME) == []
    assert player.inspect() == []


@pytest.mark.parametrize("name", FIGURES)
def test_on_a_phone_the_controls_and_the_result_share_a_screen_and_no_value_is_cut(play, name):
    page = play(name, viewport=PHONE, is_mobile=True).page
    page.add_style_tag(
        content="article { width: 340px; font-family: sans-serif }"
    )  # as in the book
    for end in ("Home", "End"):
        for slider in page.locator("input[type=range]").all():
            slider.press(end)
        page.evaluate(SETTLE)
        top, result = (page.locator(part).bounding_box() for part in ("form", ".play-says"))
        assert result["y"] + result["height"] - top["y"] <= PHONE["height"] - HEADER
        assert page.evaluate(CUT_OFF) == []


def test_the_witness_prints_two_numbers_that_bear_out_its_verdict(play):
    player = play("witness")
    for pair in range(3):
        player.set(pair=pair)
        sentences = player.page.evaluate(EVERY_SENTENCE, "sigma")
        assert len(sentences) == len(data.witness()["widths"])
        for sentence in sentences:
            mmd, chance = map(float, re.findall(r"\d\.\d+", sentence)[:2])
            assert (mmd > chance) == ("seldom" in sentence), sentence


def test_the_estimate_of_lemma_2_is_the_librarys_and_obeys_the_lemma(play):
    player, truth, slopes = play("convexity"), np.array(data.convexity()["truth"]), []
    for positions in [(0, 3, 5), (9, 17, 5), (11, 2, 0), (11, 15, 13), (11, 11, 2)]:
        shown = player.set(**dict(zip(["noise", "angle", "gap"], positions, strict=True)))
        gram = gaussian_gram([0, 3, 3 + shown["gap"]], sigma=1.0)
        centre = np.r_[1 - sum(shown["centre"]), shown["centre"]]
        estimate = simplex.solve(gram, gram @ centre)
        offsets = np.array([[1 - truth.sum(), *truth], estimate]) - centre
        at_truth, at_estimate = np.sum(offsets @ gram * offsets, axis=1)

        assert shown["estimate"] == pytest.approx(estimate[1:], abs=1e-7)
        assert shown["mineig"] == pytest.approx(bounds.min_eigenvalue(gram))
        assert shown["rise"] == pytest.approx(at_truth - at_estimate)
        assert shown["slope"] == pytest.approx(np.dot(shown["gradient"], truth - estimate[1:]))
        assert shown["error"] ** 2 <= shown["rise"] / shown["mineig"]
        slopes.append(shown["slope"])
    assert slopes[0] == 0 < min(slopes[1:])


def test_counting_and_matching_agree_with_the_library(play):
    player = play("counting")
    for positions in [{"share": 45, "separation": 4}, {"share": 7, "separation": 13}]:
        shown = player.set(**positions)
        centres = np.array([[-0.5], [0.5]]) * shown["separation"]
        zeros, ones = map(column, data.counting()["labelled"] + centres)
        U = column(np.concatenate(shown["rows"]))
        classifier = NearestCentroid().fit(np.r_[zeros, ones], np.repeat([0, 1], len(ones)))

        assert len(shown["rows"][1]) / len(U) == pytest.approx(shown["share"])
        assert shown["counted"] == pytest.approx(classifier.predict(U).mean())
        assert shown["matched"] == pytest.approx(matcher(Gaussian(1), zeros, ones).predict(U)[1])
        assert f"Matching says {shown['matched']:.0%}" in player.says()


def test_the_witness_and_the_distance_agree_with_the_library(play):
    player, samples = play("witness"), data.witness()
    for positions in [{"pair": 0, "sigma": 22}, {"pair": 1, "sigma": 33}]:
        shown = player.set(**positions)
        P, Q = column(samples["P"]), column(samples["Q"][shown["pair"]])
        kernel, places = Gaussian(shown["sigma"]), column(shown["places"])
        mmd = np.sqrt(biased_squared_mmd(P, Q, kernel))
        witness = (kernel(places, P).mean(axis=1) - kernel(places, Q).mean(axis=1)) / mmd

        assert shown["mmd"] == pytest.approx(mmd)
        assert shown["witness"] == pytest.approx(witness, abs=1e-7)


def test_the_witness_blames_chance_only_where_a_permutation_test_would(play):
    player, samples, rng = play("witness"), data.witness(), np.random.default_rng(1)
    blamed = []
    for pair, sigma in [(1, 20), (2, 20), (0, 44)]:  # the first is "shifted", at a width of 0.25
        shown = player.set(pair=pair, sigma=sigma)
        rows, size = column(np.r_[samples["P"], samples["Q"][shown["pair"]]]), len(samples["P"])
        signs = rng.permuted(np.tile(np.repeat([1, -1], size), (4000, 1)), axis=1) / size
        shuffled = np.sqrt(np.sum(signs @ Gaussian(shown["sigma"])(rows, rows) * signs, axis=1))
        p = np.mean(shuffled >= shown["mmd"])

        assert shown["chance"] == pytest.approx(np.quantile(shuffled, 0.95), rel=0.1)
        assert shown["p"] == pytest.approx(p, abs=0.05)
        blamed.append("Chance alone could" in player.says())
        assert blamed[-1] == (p > 0.05)
    assert blamed == [False, True, True]


def test_the_bounds_agree_with_the_library_and_the_real_error_with_a_simulation(play):
    player, rng = play("bounds"), np.random.default_rng(0)
    for positions in [(20, 12, 4, 5), (5, 9, 7, 9), (12, 12, 5, 7)]:
        shown = player.set(**dict(zip(["n", "nU", "delta", "separation"], positions, strict=True)))
        n, n_u, delta, apart = (
            int(shown["n"]),
            int(shown["nU"]),
            shown["delta"],
            shown["separation"],
        )
        gram = gaussian_gram(np.array([0, apart]), sigma=1.0)
        squared = bounds.squared_error_bound([n, n], n_u, bounds.min_eigenvalue(gram), delta=delta)
        residual = bounds.hoeffding_bound([n, n], n_u, delta=delta, nonnegative=True)
        assert shown["theorem"] == pytest.approx(np.sqrt(squared))
        assert shown["sharper"] == pytest.approx(residual * bounds.sensitivities(gram)[1])

        # As the chapter's table measures it: against the share of the population.
        trials = gaussian_classes([0, apart], 1.0).draw([0.5, 0.5], n, n_u, 4000, rng)
        simulated = np.sqrt(np.quantile(trials.squared_error, 1 - delta))
        assert shown["actual"] == pytest.approx(simulated, rel=0.1)


@pytest.mark.filterwarnings("ignore:The classes")  # four rows prove nothing
def test_the_cuts_close_in_on_the_optimum_of_the_whole_program(play):
    player, rows, program = play("cuts"), toy(), data.cuts()
    thetas = np.linspace(0, 1, 101)

    def margins(kernel):
        """How much worse each share fits than the truth, from the library's estimator."""
        model = matcher(kernel, rows.class_0, rows.class_1)
        cross = [kernel(own, rows.U).mean() for own in (rows.class_0, rows.class_1)]
        mixes = np.array([[1 - theta, theta] for theta in [*thetas, rows.truth]])
        misfits = np.sum(mixes @ model.gram_ * mixes, axis=1) - 2 * mixes @ cross
        return misfits[:-1] - misfits[-1], bounds.min_eigenvalue(model.gram_)

    each, G = map(np.array, zip(*map(margins, rows.kernels), strict=True))
    costs = [*(1 - 0.5 * G / G.max()), program["C"]]
    whole = linprog(costs, -np.c_[each.T, np.ones(101)], -np.abs(thetas - rows.truth))

    for count, state in enumerate(program["rounds"]):
        shown = player.set(count=count)
        margin, _ = margins(WeightedSum(rows.kernels, shown["weights"]))
        assert shown["covered"] == pytest.approx(margin + state["slack"], abs=1e-9)
        worst = np.max(np.abs(thetas - rows.truth) - shown["covered"])
        assert shown["shortfall"] == pytest.approx(worst, abs=1e-3)
        assert shown["lower"] - 1e-3 <= whole.fun <= shown["upper"]
        assert Polygon(shown["region"]).contains_point(whole.x[:2], radius=0.05)
    assert shown["upper"] == pytest.approx(whole.fun, rel=2e-3)


@pytest.mark.filterwarnings("ignore")
def test_the_intervals_under_drift_are_the_librarys_for_the_rows_drawn(play):
    player, sample = play("drift"), data.drift()
    model = AutoQuantifier(random_state=0)
    model.fit(sample["labelled"], np.repeat([0, 1], sample["sizes"]))
    for positions in [{"kind": 0, "amount": 0}, {"kind": 0, "amount": 9}, {"kind": 2, "amount": 4}]:
        shown = player.set(**positions)
        found = model.estimate(np.array(shown["rows"]))
        expected = [found.ratios[1], found.lower[1], found.upper[1]]
        assert [shown["share"], shown["lower"], shown["upper"]] == pytest.approx(expected, abs=1e-6)
        assert shown["warned"] == bool(found.warnings)
        assert ("misses" in player.says()) != (found.lower[1] <= 0.6 <= found.upper[1])


def test_a_widened_interval_that_misses_is_not_called_enough(play):
    player, failures = play("drift"), 0
    for amount in range(11):
        widened = player.set(kind=2, amount=amount)["widened"]
        failures += (has_failed := widened and "misses" in player.says())
        assert ("not enough" in player.says()) == has_failed
    assert failures


def test_a_finger_that_scrolls_over_a_plot_leaves_its_slider_alone(play):
    player = play("counting", viewport=PHONE, has_touch=True, is_mobile=True)
    page = player.page
    page.add_style_tag(content="body { padding-bottom: 2000px }")
    screen = page.context.new_cdp_session(page)

    def swipe(right, down):
        box = page.locator("svg.play-drag").bounding_box()
        x, y = box["x"] + 100, box["y"] + 100
        for step in range(13):
            finger = {"x": x + right * step / 12, "y": y + down * step / 12}
            event = {"type": "touchMove" if step else "touchStart", "touchPoints": [finger]}
            screen.send("Input.dispatchTouchEvent", event)
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        page.evaluate(SETTLE)
        return player.shown()["share"]

    assert swipe(right=60, down=3) != 0.9
    player.set(share=45)
    before = page.evaluate("scrollY")
    assert swipe(right=6, down=-90) == 0.9
    assert page.evaluate("scrollY") > before
