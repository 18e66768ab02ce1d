"""The store as a cache, and the trials that stand in the chapters."""

import importlib
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import jupytext
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mmdbook import results, runner, verify
from mmdbook.paper import protocol, recipes, store, study
from mmdbook.paper.chapters import CHAPTERS, experiments_of
from mmdbook.paper.claims import CLAIMS, UNTESTABLE, judge
from mmdbook.paper.curves import Errors
from mmdbook.paper.experiments import Experiment
from mmdbook.paper.protocol import Data
from mmdbook.paper.store import ERRORS, KEY
from mmdlib import MMDQuantifier, datasets

BOOK = Path(__file__).parents[2] / "book"
MEDIAN, ZHANG = "MMD (median)", "MMD (Zhang)"
SIZES = {"n_y": 20, "n_u": 30}


@pytest.fixture
def chapter(tmp_path):
    """Run a chapter's imports, estimators and trial, after an edit, and give its experiment."""
    numbers = count()

    def experiment(name, old="", new=""):
        cells = jupytext.read(BOOK / "4-experiments" / f"{name}.py").cells
        code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
        code = code.partition("experiment = Experiment(")[0].replace("\nsetup()", "")
        assert old in code
        script = tmp_path / f"chapter_{next(numbers)}.py"
        script.write_text(code.replace(old, new), encoding="utf-8")
        names = {"__name__": "__main__"}
        exec(compile(script.read_text(encoding="utf-8"), script, "exec"), names)
        return Experiment(names["trial"], names["estimators"])

    return experiment


@pytest.fixture
def empty_store(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "FOLDER", tmp_path / "stored")
    monkeypatch.setattr(runner, "JOURNALS", tmp_path / "journals")
    return results.FOLDER


def rerunning(experiment, names=("saheart",), methods=(MEDIAN,)):
    rerun = {"datasets": names, "methods": methods, "seeds": [], "scheduler": "", "workers": 1}
    return replace(experiment, rerun=rerun)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("name", "dataset", "n_y", "n_u", "design"),
    [
        ("protocol", "saheart", 200, 100, "unbalanced"),
        ("varying-ratio", "diabetes", 200, 100, "main"),
        ("kernel-selection", "german", 200, 100, "main"),
        ("when-learning-helps", "diabetes", 200, 100, "noise 10"),
        ("varying-size", "indian_pines", 10, 10_000, "main"),
    ],
)
@pytest.mark.filterwarnings("ignore:The classes")  # of Indian Pines, from ten labels each
def test_the_code_on_the_page_gives_the_stored_rows(chapter, name, dataset, n_y, n_u, design):
    experiment = chapter(name)
    fits = store.fits(ERRORS).set_index(KEY).sort_index()
    for method, estimator in experiment.estimators.items():
        stored = fits.recipe[dataset, "main", method, n_y, n_u, 1]
        assert recipes.recipe(experiment.trial, estimator) == stored, method

    rows = experiment.run([dataset], ["MMD"], n_y, n_u, 2, [design]).query("seed == 1")
    trial = experiment.trial(
        protocol.load(dataset), experiment.estimators["MMD"], n_y, n_u, 1, design
    )
    assert_allclose(pd.DataFrame(trial), rows[["ratio", "estimate", "error"]], atol=1e-5)


def test_every_stored_fit_comes_from_a_chapter_so_a_rerun_remakes_it():
    defined = {
        (experiment.table, method, recipes.recipe(experiment.trial, estimator))
        for name in CHAPTERS
        for experiment in experiments_of(name)
        for method, estimator in experiment.estimators.items()
    }
    fits = results.load("paper_fits")
    assert set(zip(fits.table, fits.method, fits.recipe, strict=True)) <= defined


def test_a_stored_job_is_recomputed_without_its_chapter_unless_its_recipe_is_gone(monkeypatch):
    key = {"design": "raw", "method": MEDIAN, "seed": 3}
    [job] = [job for job in study.STUDY.plan("saheart") if key.items() <= job.key.items()]
    stored = results.load(ERRORS).merge(pd.DataFrame([job.key]))
    assert verify.difference(pd.DataFrame(runner.attempt(job)), stored) == ""
    monkeypatch.setattr(study, "_by_recipe", dict)
    assert "no chapter has" in verify.difference(pd.DataFrame(runner.attempt(job)), stored)


def test_the_store_holds_the_seeds_that_were_fixed():
    for (dataset, design, method), seeds in store.fits(ERRORS).groupby(KEY[:3]).seed:
        is_main = dataset in protocol.UCI and design in ("main", "raw") and "grid" not in method
        count = protocol.SEEDS["UCI" if is_main else "controls and other data"]
        assert set(seeds) == set(range(count))


def test_other_studies_get_the_draws_of_the_chapters():
    data = datasets.load("saheart")
    drawn = protocol.draw(protocol.settings("saheart")[0], data.y, seed=4)
    model = MMDQuantifier("median").fit(data.X[drawn.train], drawn.codes)
    errors = [model.predict(data.X[rows])[0] for rows in drawn.tests] - drawn.ratios[:, 0]
    assert_allclose(np.abs(errors), Errors().table("saheart", MEDIAN)[4], atol=1e-5)


class Constant(BaseEstimator):
    def __init__(self, shares=(0.5, 0.5), random_state=None, unlucky=None):
        self.shares, self.random_state, self.unlucky = shares, random_state, unlucky

    def fit(self, X, y):
        if self.random_state == self.unlucky:
            raise ArithmeticError("no luck")

    def predict(self, U):
        return np.array(self.shares)


def test_the_error_of_a_readers_own_method_on_their_own_data(chapter):
    experiment = replace(chapter("varying-size"), estimators={"mine": Constant((0.2, 0.3, 0.5))})
    data = Data("mine", np.arange(100.0)[:, None], np.repeat(["a", "b", "c"], [50, 30, 20]))
    rows = experiment.run([data], ["mine"], n_y=10, n_u=100, seeds=2)
    assert_allclose(rows.error, [(0.3 + 0 + 0.3) / 3] * 2)


def test_a_trial_loads_what_is_stored_computes_the_rest_and_writes_nothing(
    chapter, empty_store, capsys
):
    experiment = chapter("kernel-selection")
    stored = rerunning(experiment).run(["saheart"], [MEDIAN], seeds=2, **SIZES)
    before = contents(empty_store)
    rows = experiment.run(["saheart"], [MEDIAN], seeds=3, **SIZES)
    assert "2 loaded from the store, 1 to compute" in capsys.readouterr().out
    pd.testing.assert_frame_equal(rows.query("seed < 2"), stored)
    assert contents(empty_store) == before


def test_a_rerun_replaces_what_it_was_asked_for_and_loses_no_row(chapter, empty_store):
    experiment = chapter("kernel-selection")
    everything = {"sets": ["saheart", "diabetes"], "methods": [MEDIAN, ZHANG], **SIZES}
    rerunning(experiment).run(seeds=3, **everything)
    right = results.load("paper_errors")
    results.save("paper_errors", right.assign(error=9.0))

    rerunning(experiment).run(seeds=2, **everything)
    asked = (right.dataset == "saheart") & (right.method == MEDIAN) & (right.seed < 2)
    assert_allclose(results.load("paper_errors").error, right.error.where(asked, 9.0))


def test_a_missing_data_set_keeps_its_stored_rows(chapter, empty_store, monkeypatch):
    experiment = rerunning(chapter("kernel-selection"))
    stored = experiment.run(["saheart"], [MEDIAN], seeds=2, **SIZES)
    monkeypatch.setattr(datasets, "available", lambda name: name != "saheart")
    pd.testing.assert_frame_equal(experiment.run(["saheart"], [MEDIAN], seeds=2, **SIZES), stored)
    more = experiment.run(["saheart", "diabetes"], [MEDIAN], seeds=3, **SIZES)
    assert set(more.dataset) == {"diabetes"}
    with pytest.raises(ValueError, match="make data"):
        experiment.run(["saheart"], [MEDIAN], seeds=3, **SIZES)
    nothing = experiment.run(["saheart"], [MEDIAN], seeds=3, required=False, **SIZES)
    pd.testing.assert_frame_equal(pd.concat([stored, nothing]), stored)


def test_a_new_method_costs_a_missing_data_set_only_that_method(chapter, monkeypatch, capsys):
    experiment = chapter("varying-ratio")
    experiment.estimators["mine"] = Constant((0.5, 0.5))
    monkeypatch.setattr(datasets, "available", lambda name: name != "german")
    rows = experiment.run(["german", "saheart"], ["MMD", "mine"], 200, 100, seeds=2)
    ran = set(zip(rows.dataset, rows.method, strict=True))
    assert ran == {("german", "MMD"), ("saheart", "MMD"), ("saheart", "mine")}
    assert "lacks German, so this run leaves out mine on it" in capsys.readouterr().out


def test_more_labels_than_a_class_can_give_are_announced_and_not_fitted_again(chapter, capsys):
    experiment = chapter("kernel-selection")
    rows = experiment.run(["saheart"], [MEDIAN], 400, 100, seeds=2)
    printed = capsys.readouterr().out
    assert "SAHeart: 80\n" in printed  # half of its smaller class
    assert "2 loaded from the store, 0 to compute" in printed
    assert set(rows.n_y) == {400}
    assert_allclose(*experiment.refit(rows)[["above", "refitted"]].iloc[0], rtol=1e-4)

    experiment.run(["saheart"], [MEDIAN], 79, 100, seeds=2)
    assert capsys.readouterr().out == "Fits: 0 loaded from the store, 2 to compute.\n"


def test_a_trial_with_a_table_of_its_own_leaves_the_errors_alone(chapter, empty_store, capsys):
    def count_labels(data, estimator, n_y, n_u, seed, design):
        yield {"labels": 2 * n_y}

    errors = rerunning(chapter("kernel-selection"))
    counts = replace(errors, trial=count_labels, table="paper_counts")
    first = [one.run(["saheart"], [MEDIAN], seeds=2, **SIZES) for one in (errors, counts)]
    assert first[1].labels.tolist() == [40, 40]
    for experiment, rows in zip((errors, counts), first, strict=True):
        again = replace(experiment, rerun=None).run(["saheart"], [MEDIAN], seeds=2, **SIZES)
        pd.testing.assert_frame_equal(again, rows)
    assert capsys.readouterr().out.count("2 loaded from the store") == 2


def test_a_failed_fit_spoils_its_mean_but_replaces_no_good_one(chapter, empty_store):
    def run(name, estimator):
        experiment = replace(chapter("kernel-selection"), estimators={"mine": estimator})
        return rerunning(experiment, [name], ["mine"]).run([name], ["mine"], seeds=2, **SIZES)

    run("diabetes", Constant())
    for name in ("diabetes", "saheart"):
        assert np.isnan(Errors(run(name, Constant(unlucky=1))).mean(name, "mine").value)
    failed = results.load("paper_fits").dropna(subset="failure")
    assert failed[["dataset", "failure"]].values.tolist() == [
        ["saheart", "ArithmeticError: no luck"]
    ]
    assert results.load("paper_errors").query("dataset == 'diabetes'").error.notna().sum() == 22


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("# the same rows for every method", "# another comment", True),
        ("Fit once, and", "Another docstring, to", True),
        ("\nn_u = 100", "\nn_u = 50\nrng = 7", True),
        ("np.abs(estimate", "np.square(estimate", False),
        ("\ndef trial", "\nRATIOS = (0.2, 0.8)\ndef trial", False),
        ("\ndef trial", "\ndef features(data, *_): return data.X\ndef trial", False),
        ('MMDQuantifier("median"', 'MMDQuantifier("zhang"', False),
    ],
)
def test_stored_rows_serve_only_the_code_that_made_them(chapter, old, new, same):
    pair = chapter("kernel-selection"), chapter("kernel-selection", old, new)
    names = {recipes.recipe(one.trial, one.estimators[MEDIAN]) for one in pair}
    assert (len(names) == 1) == same


METHOD_FILE = """
from sklearn.base import BaseEstimator
from my_share import share

class Mine(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, U):
        return [share(), 1 - share()]
"""


def test_a_method_from_a_file_is_fitted_again_once_a_file_is_edited(
    chapter, empty_store, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("mmdbook.paper.experiments._FEW", 1)  # so that the journal is used
    (tmp_path / "my_method.py").write_text(METHOD_FILE, encoding="utf-8")
    experiment = chapter("kernel-selection")
    for share in (0.25, 0.75):
        (tmp_path / "my_share.py").write_text(f"def share(): return {share}", encoding="utf-8")
        importlib.invalidate_caches()
        experiment.estimators["mine"] = importlib.import_module("my_method").Mine()
        assert set(experiment.run(["saheart"], ["mine"], seeds=2, **SIZES).estimate) == {share}
        del sys.modules["my_method"], sys.modules["my_share"]


def test_the_books_own_experiments_may_use_other_processes(chapter):
    experiment = chapter("varying-ratio")
    assert not recipes.uses_own_files([experiment.trial, experiment.estimators])


@pytest.mark.parametrize(
    ("shares", "message"),
    [(0.3, "2 shares"), ((0.3,), "2 shares"), (((0.3, 0.7),), "2 shares"), ((30, 70), "up to 1")],
)
def test_a_prediction_that_is_not_the_shares_is_never_scored(chapter, shares, message):
    experiment = replace(chapter("varying-ratio"), estimators={"mine": Constant(shares)})
    with pytest.raises(ValueError, match=message):
        experiment.run(["saheart"], ["mine"], seeds=2, **SIZES)


def test_a_pipeline_gets_the_seed_and_dense_rows(chapter):
    bare = MMDQuantifier(standardize=False, drop_copies=False)
    piped = make_pipeline(StandardScaler(with_std=False), bare)  # which refuses sparse rows
    experiment = replace(chapter("varying-ratio"), estimators={"bare": bare, "piped": piped})
    rng = np.random.default_rng(0)
    words = {"spam": ["win", "cash", "now", "see"], "ham": ["see", "you", "now", "at", "lunch"]}
    labels = np.repeat(list(words), 60)
    texts = Data("texts", [" ".join(rng.choice(words[label], 4)) for label in labels], labels)
    rows = experiment.run([texts], ["bare", "piped"], seeds=2, **SIZES).set_index("method")
    assert_allclose(rows.estimate["piped"], rows.estimate["bare"], atol=1e-5)


def test_refitting_a_slice_shows_a_table_that_is_wrong(chapter):
    experiment = chapter("kernel-selection")
    rows = experiment.run(["saheart"], [MEDIAN], n_y=200, n_u=100, seeds=2)
    check = experiment.refit(rows.assign(error=rows.error + 0.01))
    assert_allclose(check["above"] - check["refitted"], [0.01], atol=1e-5)


def test_made_up_files_in_the_formats_of_acoustic_and_botswana_join_by_a_rerun(
    chapter, empty_store, small_originals
):
    names = ["acoustic", "botswana"]
    experiment = chapter("varying-size")
    assert experiment.available(names) == []
    rerunning(experiment, names).run(names, [MEDIAN], n_y=[10, 30], n_u=10_000, seeds=2)
    assert experiment.available(names) == names

    errors, shapes = Errors(), results.record("paper_fits")["shapes"]
    for name, classes in (("acoustic", 3), ("botswana", 14)):
        assert list(errors.points(name)) == [10, 30]
        assert len(shapes[name]["class_sizes"]) == classes
        assert errors.curve(name, MEDIAN).max() < 0.05
    assert judge(CLAIMS["acoustic"], errors).verdict != UNTESTABLE


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sets": ["iris"]}, "Unknown data set 'iris'. Choose from: australian"),
        ({"sets": "saheart"}, r"in a list: \['saheart'\]"),
        ({"designs": ["main", *"halved"]}, "Give each design in a list"),
        ({"sets": [pd.DataFrame([[0]])]}, r"Data\(name, X, y\)"),
        ({"sets": ["rodents"]}, "table of numbers"),
        ({"methods": []}, "at least one data set and one method"),
        ({"sets": [Data("german", [[0]], [0])]}, "rename yours"),
        ({"sets": ["indian_pines"]}, "needs 2 classes, not 14"),
        ({"methods": ["SVM"]}, "Unknown method 'SVM'"),
        ({"n_y": 1}, "n_y must be a whole number, 6 or more"),
        ({"seeds": 1}, "seeds must be a whole number, 2 or more"),
        ({"seeds": [42]}, "It is the number of seeds"),
    ],
)
def test_a_request_that_cannot_be_met_is_explained(chapter, change, message):
    request = {"sets": ["saheart"], "methods": [MEDIAN], "seeds": 2, **SIZES} | change
    with pytest.raises(ValueError, match=message):
        chapter("kernel-selection").run(**request)


@pytest.mark.parametrize("rows", [[[0.0], [np.nan]], [[0, "a"], [1, "b"]], [0.0, 1.0]])
def test_rows_that_no_trial_can_use_are_refused_at_once(rows):
    with pytest.raises(ValueError, match="rows of mine must be"):
        Data("mine", rows, [0, 1])


def test_a_classifier_given_as_a_method_is_explained(chapter):
    experiment = replace(chapter("kernel-selection"), estimators={"mine": LogisticRegression()})
    with pytest.raises(ValueError, match="If it predicts labels, wrap it"):
        experiment.run(["saheart"], ["mine"], seeds=2, **SIZES)


def test_the_names_given_to_make_reproduce_are_read_in_any_case():
    assert study.spelt_as_known(["SAHeart", "diabetes"], protocol.UCI) == ["saheart", "diabetes"]
    with pytest.raises(SystemExit, match="has no 'iris'"):
        study.spelt_as_known(["iris"], protocol.UCI)
