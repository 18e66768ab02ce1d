"""The options that say which columns to read, and how."""

import numpy as np
import pandas as pd
import pytest
from shop import L, U

from mmdlib import AutoQuantifier, MMDQuantifier

FEATURES = ["items", "price", "town"]


CLEAN = "L.csv", "U.csv"


def assert_gives(found, expected):
    for field, values in expected.to_frame()[["ratio", "lower", "upper"]].items():
        np.testing.assert_allclose(found.records[field], values, atol=1e-9)


def library(features=FEATURES, level=0.95, **settings):
    model = MMDQuantifier(random_state=0, **settings).fit(L[features], L.kind)
    return model.estimate(U, level)


@pytest.mark.parametrize(
    "options",
    [["--use", "price", "items"], ["--use", "Price", "--use", "ITEMS"], ["--ignore", "town"]],
)
def test_use_and_ignore_choose_the_columns(run, options):
    found = run(*CLEAN, *options)
    assert_gives(found, library(["items", "price"]))
    assert not found.agrees_with(run())


def test_an_ignored_column_need_not_be_in_the_unlabelled_file(run, refusal):
    U.drop(columns="town").to_csv("U.csv", index=False)
    assert "--ignore" in refusal()
    assert_gives(run(*CLEAN, "--ignore", "town"), library(["items", "price"]))


@pytest.mark.parametrize("options", [["--use", "x"], ["--ignore", "x"], ["--column", "x=text"]])
def test_an_unknown_column_is_named(refusal, options):
    assert "no column 'x'" in refusal(*CLEAN, *options)


@pytest.mark.filterwarnings("ignore:.*never seen")
def test_column_says_how_to_read_one(run):
    found = run(*CLEAN, "--column", "items=category")
    assert_gives(found, library(columns={"items": "category"}))
    assert not found.agrees_with(run())


def test_level_sets_the_width_of_the_intervals(run):
    assert_gives(run(*CLEAN, "--level", "0.6"), library(level=0.6))


def test_seed_is_the_models_random_state(run):
    found = run(*CLEAN, "--method", "auto", "--seed", "7")
    assert_gives(found, AutoQuantifier(7).fit(L[FEATURES], L.kind).estimate(U))
    assert not found.agrees_with(run(*CLEAN, "--method", "auto"))


def test_no_label_names_a_label_that_means_none(run):
    pd.concat([L, L[:4].assign(kind="NA")]).to_csv("gaps.csv", index=False)
    assert run("gaps.csv").records.label.tolist() == ["home", "NA", "trade"]
    found = run("gaps.csv", "U.csv", "--no-label", "na")
    assert found.agrees_with(run()) and "4 rows with no label" in found.notices
