"""Groups, trends, differences, weights and drift give the library's numbers."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tickets import tickets

from mmdlib import AutoQuantifier, MMDQuantifier
from mmdlib._toolkit.command import main
from mmdlib._toolkit.command.files import opening

NUMBERS = ["rows", "ratio", "lower", "upper"]
GAPS = ["difference", "difference_lower", "difference_upper"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def same(found, expected):
    np.testing.assert_allclose(np.asarray(found, float), np.asarray(expected, float), atol=1e-9)


def test_several_columns_group_together(estimate, model, new):
    found = estimate("--by", "shop", "--by", "day", "--by", "shop").records
    same(found[NUMBERS], model.estimate_groups(new, ["shop", "day"])[NUMBERS])
    first = found.loc[0, ["group", "group_shop", "group_day"]].tolist()
    assert first == ["north, 2023-12-31", "north", "2023-12-31"]


@pytest.mark.parametrize(
    ("every", "rows"),
    [
        ("day", {"2023-12-31": 120, "2024-01-15": 120, "2024-02-29": 120}),
        ("week", {"2023-W52": 120, "2024-W03": 120, "2024-W09": 120}),
        ("month", {"2023-12": 120, "2024-01": 120, "2024-02": 120}),
        ("quarter", {"2023-Q4": 120, "2024-Q1": 240}),
        ("year", {"2023": 120, "2024": 240}),
    ],
)
def test_dates_fall_into_their_periods(estimate, every, rows):
    found = estimate("--by", "day", "--every", every).records
    assert list(zip(found.group[::2], found.rows[::2], strict=True)) == list(rows.items())


SPELLINGS = {
    "day first": lambda days: days.dt.strftime("%d/%m/%Y %H:%M"),
    "months": lambda days: days.dt.strftime("%Y-%m"),
    "serial numbers": lambda days: (days - pd.Timestamp("1899-12-30")).dt.days,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_dated_column_is_found_however_it_is_spelt(estimate, model, new, spelling):
    new.assign(day=SPELLINGS[spelling](pd.to_datetime(new.day))).to_csv("new.csv", index=False)
    found = estimate("--by", "day", "--by", "shop", "--every", "month").records
    assert found.group[0] == "2023-12, north"
    same(found[NUMBERS], model.estimate_groups(new, ["day", "shop"])[NUMBERS])


def test_undated_rows_come_last_and_the_trend_is_one_chart(estimate, new):
    new.assign(day=new.day.mask(new.index < 7)).to_csv("new.csv", index=False)
    found = estimate("--by", "day", "--every", "week", "--plot", "trend.svg").records
    assert pd.isna(found.group.iloc[-1]) and found.rows.iloc[-1] == 7
    picture = Path("trend.svg").read_text(encoding="utf-8")
    assert picture.count('id="axes_') == 1 and "PolyCollection" in picture


def test_each_group_is_compared_with_the_named_one(estimate, model, new):
    found = estimate("--by", "shop", "--against", "North", "--level", "0.9").records
    expected = model.difference(new[new.shop == "south"], new[new.shop == "north"], 0.9)
    same(found[GAPS][2:], expected[["difference", "lower", "upper"]])
    assert found[GAPS][:2].isna().all(axis=None) and found.against[2] == "north"


def test_against_a_month_each_shop_is_compared_with_itself(estimate):
    options = "--by", "shop", "--by", "day", "--every", "month", "--against", "2023-12"
    found = estimate(*options).records.query("label == 'spam'").set_index("group")
    assert found.against["south, 2024-02"] == "south, 2023-12"
    gap = found.ratio["south, 2024-02"] - found.ratio["south, 2023-12"]
    assert found.difference["south, 2024-02"] == pytest.approx(gap) and gap > 0.4


@pytest.mark.parametrize("options", [["dec.csv"], ["2023-12", "--by", "day", "--every", "month"]])
def test_the_baseline_may_be_another_file(mmdlib, model, new, options):
    december, february = new[new.day < "2024"], new[new.day > "2024-02"]
    december.to_csv("dec.csv", index=False)
    february.to_csv("feb.csv", index=False)
    table = mmdlib("estimate", "--against", *options, files=["dec.csv", "feb.csv"]).out
    gap = model.difference(february, december).iloc[1]
    assert table.endswith(f"{gap.difference:+.3f}  {gap.lower:+.3f}  {gap.upper:+.3f}\n")


def test_weights_and_populations_stream(estimate, model, new, known, monkeypatch):
    known.assign(views=known.score).to_csv("known.csv", index=False)  # and is no feature there
    monkeypatch.setattr(opening, "CHUNK_CELLS", 200)
    found = estimate("--by", "shop", "--weights", "views", "--population").records
    expected = model.estimate_groups(new, "shop", weights="views", population=True)
    same(found[NUMBERS], expected[NUMBERS])


@pytest.mark.parametrize(
    ("options", "settings", "groups"),
    [(["--ignore", "site", "--no-drift"], {"drift": False}, None), (["--groups", "site"], {}, 1)],
)
def test_the_options_on_drift_reach_the_model(estimate, known, new, options, settings, groups):
    sites = [f"site {k % 8}" for k in range(len(known))]
    known.assign(site=sites).to_csv("known.csv", index=False)
    drifted = new.assign(length=new.length + 15)
    drifted.to_csv("new.csv", index=False)
    model = AutoQuantifier(0, **settings)
    model.fit(known[["length", "score"]], known.kind, groups=groups and sites)
    found, expected = estimate(*options, method="auto").records, model.estimate(drifted)
    same(found[NUMBERS], expected.to_frame()[NUMBERS])
    assert found.basis[0] == expected.basis


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by shop --every month", "column 'shop' holds no dates"),
        ("--by views --every week", "column 'views' holds no dates"),
        ("--every month", "--by COLUMN"),
        ("--by shop --against east", "no group 'east'; the groups are 'north', 'south'"),
        ("--against north", "add --by COLUMN"),
        ("--against new.csv", "no other group or file"),
        ("--weights clicks", "new.csv: there is no column 'clicks'"),
        ("--weights kind", "--weights and --label name the same column"),
        ("--groups shop", "--method auto"),
        ("--method auto --groups site", "known.csv: there is no column 'site'"),
        ("--embed absent", "text"),
        ("--by shop --pool", "--pool needs some true labels"),
        ("--guesses shop", "nothing is learnt; leave out --method"),
        ("--output r.pdf", "use --plot"),
        ("--output absent/out.csv", "absent/out.csv: cannot write there"),
    ],
)
def test_a_question_that_cannot_be_asked_gets_one_line(refusal, options, message):
    assert message in refusal("--plot", "out.png", *options.split())


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("views", "-1", "'-1' is a negative weight"),
        ("views", "", "is a missing weight"),
        ("views", "many", "'many' is not a number"),
        ("day", "soon", "'soon' is not a date"),
    ],
)
def test_a_bad_weight_or_date_is_named_by_its_line(refusal, new, column, cell, message):
    spoilt = new.astype(str)
    spoilt.loc[5, column] = cell
    spoilt.to_csv("new.csv", index=False)
    line = refusal("--weights", "views", "--by", "day", "--every", "month")
    assert f"line 7, column '{column}'" in line and message in line and "--column" not in line


def test_a_group_without_weight_is_left_out_with_a_notice(estimate, new):
    new.assign(views=new.views * (new.shop == "north")).to_csv("new.csv", index=False)
    found = estimate("--weights", "views", "--by", "shop")
    assert set(found.records.group) == {"north"} and "'shop = south' was left out" in found.err


def test_the_total_comes_last_and_groups_are_compared_with_it(estimate, mmdlib, model, new):
    found = estimate("--by", "day", "--total", "--against", "2023-12-31").records
    assert found.total.tolist() == [False] * 6 + [True] * 2 and found.group[7] == "total"
    same(found[NUMBERS][6:], model.estimate(new).to_frame()[NUMBERS])
    assert found.against_total[1:6:2].tolist() == ["lower", "unclear", "higher"]
    assert "No group is shown to differ" in mmdlib("estimate", "--by", "shop", "--total").out


def test_the_last_of_a_repeated_option_wins(estimate):
    twice, once = estimate("--level", "0.5", "--level", "0.8"), estimate("--level", "0.8")
    assert twice.out == once.out


def test_a_doubtful_estimate_can_end_with_its_own_status(estimate, model, new):
    assert not estimate("--fail-if-doubtful").records.doubtful.any()
    drifted = new.assign(length=new.length + 30)
    drifted.to_csv("new.csv", index=False)
    found = estimate("--fail-if-doubtful", status=3)
    assert found.out == estimate().out and found.records.doubtful.all()
    assert found.records.misfit[0] == pytest.approx(model.estimate(drifted).misfit)


def test_copies_count_once_unless_they_are_to_be_kept(estimate, known):
    once = estimate().records
    pd.concat([known] * 3).to_csv("known.csv", index=False)
    dropped, kept = estimate().records, estimate("--keep-copies").records
    widths = [found.upper[0] - found.lower[0] for found in (once, dropped, kept)]
    assert widths[2] < 0.85 * widths[0] < widths[1]


def test_joiners_survive(mmdlib, new):
    persian, family = "می\u200cخواهم", "👨\u200d👩\u200d👧"
    tickets([40, 40], 1, ["ham", persian]).to_csv("known.csv", index=False)
    new.assign(shop=family).to_csv("new.csv", index=False)
    for form in "csv", "table":
        out = mmdlib("estimate", "--by", "shop", "--format", form).out
        assert persian in out and family in out


def test_standard_input_gives_a_trend_too(estimate, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("new.csv").read_bytes())))
    options = "--by", "day", "--every", "month"
    same(estimate(*options, files=["-"]).records[NUMBERS], estimate(*options).records[NUMBERS])


def test_an_ordinary_run_imports_nothing_that_it_does_not_use(mmdlib):
    arguments = ["estimate", "known.csv", "new.csv", "--label", "kind", "--output", "out.csv"]
    script = f"import sys, mmdlib._toolkit.command as c; c.main({arguments}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    unused = {
        "matplotlib",
        "openpyxl",
        "dask",
        "torch",
        "cvxpy",
        "pooch",
        "mmdlib._toolkit.command.report",
    }
    assert Path("out.csv").exists() and not unused & set(done.stdout.split())


def test_each_group_is_matched_against_its_own_labelled_rows(tmp_path):
    rng = np.random.default_rng(0)
    job, insured = rng.integers(2, size=3000), rng.random(3000) < 0.4
    pay = rng.normal(size=3000) + 2 * insured + job
    table = pd.DataFrame({"pay": pay, "job": job, "label": np.where(insured, "yes", "no")})
    old, new, out = (str(tmp_path / f"{name}.csv") for name in ("old", "new", "out"))
    table[:1500].to_csv(old, index=False)
    table[1500:].drop(columns="label").to_csv(new, index=False)
    main(["estimate", old, new, "--label=label", "--by=job", "--method=mmd", f"--output={out}"])
    found = pd.read_csv(out).query("label == 'yes'")
    np.testing.assert_allclose(found.ratio, 0.4, atol=0.06)  # all the rows would give 0.2 and 0.6


def test_a_file_is_read_again_for_copies_and_gives_its_total_and_its_notes_once(
    estimate, known, new
):
    copied = pd.concat([known, *[known[known.kind == known.kind.iloc[0]]] * 3])
    copied.to_csv("known.csv", index=False)
    new = new.assign(score=new.score.mask(new.index == new.index[0]))
    new.to_csv("new.csv", index=False)
    found = estimate("--by", "shop", "--total")
    assert found.err.count("1 missing cell") == 1
    model = MMDQuantifier(random_state=0).fit(copied[["length", "score"]], copied.kind)
    with pytest.warns(UserWarning) as notices:
        expected = model.estimate(iter([new]))
    assert any(notice.message.kind == "copies" for notice in notices)
    assert found.records.upper[-2:].tolist() == pytest.approx(expected.upper)
