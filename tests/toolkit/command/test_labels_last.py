"""Labels are never lost, never misread, and still of use when the files have changed.

Most runs start from guesses, so that nothing need be fitted.
"""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mmdlib import AuditQuantifier
from mmdlib._toolkit.command import main
from mmdlib._toolkit.command.files import opening

NUMBERS = ["rows", "ratio", "lower", "upper"]
TICKET = "audit ticket"
MONTHLY = "--by day --every month"
MODEL = AuditQuantifier("llm")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def posts(n, spam, month=1, shop="north", first=0):
    """Posts whose guesses are right four times in five. `answer` is the truth."""
    rng = np.random.default_rng(first)
    y = rng.permutation(n) < spam * n
    return pd.DataFrame(
        {
            "id": [f"p{first + k}" for k in range(n)],
            "text": [f"Post no. {k}, it's fine" for k in rng.integers(10**6, size=n)],
            "day": [f"2024-{month:02}-{day:02}" for day in rng.integers(1, 29, n)],
            "shop": shop,
            "views": rng.integers(1, 20, n) ** 2,
            "llm": np.where(y ^ (rng.random(n) < 0.2), "spam", "ham"),
            "answer": np.where(y, "spam", "ham"),
        }
    )


QUARTER = pd.concat(
    [posts(400, 0.1), posts(300, 0.3, 2, first=1000), posts(100, 0.8, 3, first=2000)],
    ignore_index=True,
)
APRIL = posts(200, 0.9, 4, first=3000)


class Desk:
    """An analyst's folder. The posts are in new.csv."""

    def __init__(self, capsys):
        self.capsys = capsys
        self.save(QUARTER)

    def save(self, *frames):
        pd.concat(frames).to_csv("new.csv", index=False)

    def run(self, verb, words, files="new.csv", status=0):
        try:
            found = main([verb, *files.split(), "--guesses", "llm", *words.split()])
        except SystemExit as stop:
            found = stop.code
        out, self.err = self.capsys.readouterr()
        assert found == status, self.err
        return out

    def draw(self, words, name="a.csv", **how):
        """Draw an audit, and fill in all of it."""
        self.run("audit", f"{words} --output {name}", **how)
        sheet = pd.read_csv(name).assign(label=lambda sheet: sheet.answer)
        sheet.to_csv(name, index=False)
        return sheet

    def fill(self, sheet, rows, name="a.csv"):
        sheet.assign(label=sheet.label.where(rows)).to_csv(name, index=False)

    def spam(self, words="", **how):
        out = self.run("estimate", f"--audit a.csv --format json {words}", **how)
        return pd.DataFrame(json.loads(out)).query("label == 'spam'").set_index("group")

    def refusal(self, verb, words, **how):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        assert not self.run(verb, words, status=2, **how) and self.err.count("\n") == 1
        assert {path: path.read_bytes() for path in Path().iterdir()} == before
        return self.err


@pytest.fixture
def desk(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Desk(capsys)


def audited(frame, *sheets):
    return frame.answer.where(frame.id.isin(pd.concat(sheets).id))


def same(found, expected):
    if not isinstance(expected, pd.DataFrame):
        expected = expected.to_frame()
    expected = expected.query("label == 'spam'")
    np.testing.assert_allclose(np.atleast_2d(found[NUMBERS]).astype(float), expected[NUMBERS], 1e-3)


def test_a_budget_is_the_librarys_and_serves_any_groups_pooled_or_not(desk, monkeypatch):
    monkeypatch.setattr(opening, "CHUNK_CELLS", 2000)
    sheet = desk.draw("--budget 90")
    assert sheet.id.tolist() == QUARTER.id[MODEL.choose_audit(QUARTER, budget=90)].tolist()
    assert "llm" not in sheet
    audit, months = audited(QUARTER, sheet), QUARTER.day.str[:7]
    found = desk.spam(f"{MONTHLY} --total --pool")
    same(found[:3], MODEL.estimate_groups(QUARTER, months, audit=audit, pool=True))
    same(found[3:], MODEL.estimate(QUARTER, audit=audit))
    assert found.basis.tolist() == ["pooled"] * 3 + ["audit"]


def test_a_draw_by_group_gives_the_total_and_one_by_quarter_serves_by_month(desk):
    desk.save(everything := pd.concat([QUARTER, APRIL], ignore_index=True))
    audit = audited(everything, desk.draw("--rows 80 --by day --every quarter"))
    chances = np.where(everything.day < "2024-04", 1 / 800, 1 / 200)
    same(desk.spam(), MODEL.estimate(everything, audit=audit, chances=chances))
    same(desk.spam(MONTHLY), MODEL.estimate_groups(everything, everything.day.str[:7], audit=audit))


def test_a_draw_in_proportion_to_weight_carries_its_chances(desk):
    sheet = desk.draw("--budget 90 --weights views")
    assert sheet.views.mean() > 1.4 * QUARTER.views.mean()
    given = {"audit": audited(QUARTER, sheet), "chances": "views"}
    same(desk.spam("--weights views"), MODEL.estimate(QUARTER, weights="views", **given))
    same(desk.spam(), MODEL.estimate(QUARTER, **given))
    desk.draw("--budget 20", "b.csv")
    assert "different --weights" in desk.refusal("estimate", "--audit a.csv --audit b.csv")


def test_within_asks_for_the_librarys_number_of_labels(desk):
    first = desk.draw("--budget 60")
    needed = MODEL.labels_needed(QUARTER, 0.05, audit=audited(QUARTER, first))
    assert len(desk.draw("--within 0.05 --audit a.csv", "b.csv")) == needed - 60
    assert f"about {needed} labels in all" in desk.err
    assert len(desk.draw("--within 0.1", "c.csv")) == MODEL.labels_needed(QUARTER, 0.1)
    assert not desk.run("audit", "--within 0.3 --audit a.csv") and "no row is left" in desk.err


# Never lose a label


def annotated(path):
    book = openpyxl.load_workbook(path)
    book.copy_worksheet(book["audit"])["B2"] = "spam"
    book.save(path)


SPOILT = {
    "filled": lambda f: f,
    "renamed": lambda f: f.rename(columns={"label": "verdict", TICKET: "code"}),
    "stray cell": lambda f: f.assign(**{TICKET: ["oops", *f[TICKET][1:]]}),
    "no tickets": lambda f: f.drop(columns=TICKET),
    "in a new column": lambda f: f.assign(label=None, mine=f.answer),
    "in another column": lambda f: f.assign(label=None, shop=f.answer),
}


@pytest.mark.parametrize("way", SPOILT)
def test_labels_are_not_written_over_however_they_were_saved(desk, way):
    sheet = SPOILT[way](desk.draw("--budget 5"))
    sheet.to_csv("a.csv", index=False, sep=";", encoding="utf-16")
    sheet.to_csv("b.csv", index=False)
    sheet.to_excel("a.xlsx", index=False)
    for name in "a.csv", "b.csv", "a.xlsx":
        assert "already holds labels" in desk.refusal("audit", f"--output {name}")
    if way != "no tickets":
        assert "already holds labels" in desk.refusal("audit", "--label other --output a.csv")
        assert "already holds labels" in desk.refusal("estimate", "--audit a.xlsx --output a.csv")


def test_only_a_blank_audit_or_an_unrelated_file_is_replaced(desk):
    desk.save(QUARTER.assign(text="=1+1 'tis\r\n" + QUARTER.text))
    Path("a.csv").write_text("earlier")
    for name in ["a.csv", "a.xlsx"] * 2:
        desk.run("audit", f"--budget 5 --output {name}")
    annotated("a.xlsx")
    Path("b.xlsx").write_bytes(Path("a.xlsx").read_bytes()[:-100])
    for name in "a.xlsx", "b.xlsx":
        assert "already holds labels" in desk.refusal("audit", f"--output {name}")


def test_a_label_column_that_looks_like_a_formula_comes_back(desk):
    desk.run("audit", "--label @type --budget 20 --output a.csv")
    sheet = pd.read_csv("a.csv")
    sheet.assign(**{sheet.columns[1]: sheet.answer}).to_csv("a.csv", index=False)
    same(desk.spam("--label @type"), MODEL.estimate(QUARTER, audit=audited(QUARTER, sheet)))


# Never misread one


@pytest.mark.parametrize("named", ["", "--id id"])
def test_shops_that_were_merged_after_the_draw_are_doubtful(desk, named):
    shops = pd.concat([posts(3000, 0.11), posts(60, 0.9, shop="south", first=5000)])
    desk.save(shops)
    desk.draw(f"--by shop {named}")
    desk.save(shops.assign(shop="north"))
    found = desk.spam("--by shop").loc["north"]
    assert found.doubtful and found.lower < 0.125 < found.upper < 0.3
    desk.save(shops.assign(shop=shops.shop + " side"))
    assert not desk.spam("--by shop --total").doubtful.any()


@pytest.mark.parametrize("size", ["--rows", "--budget"])
def test_an_audit_must_be_filled_in_from_the_top(desk, size):
    sheet = desk.draw(f"{size} 100")
    by_date = sheet.sort_values("day", ascending=False)
    desk.fill(by_date, np.arange(100) < 30)
    assert desk.spam().doubtful.all() and "from the top" in desk.err
    by_date[:30].to_csv("a.csv", index=False)
    assert desk.spam().doubtful.all()
    desk.fill(sheet, sheet.index % 10 != 3)
    assert not desk.spam().doubtful.any() and "skips 10 rows" in desk.err
    desk.fill(by_date, by_date.index < 60)
    assert not desk.spam().doubtful.any() and "skips" not in desk.err


def test_skips_in_one_group_make_only_it_and_the_total_doubtful(desk):
    sheet = desk.draw(f"--rows 40 {MONTHLY}")
    desk.fill(sheet, (sheet.day < "2024-03") | (sheet.label == "spam") & (sheet.index % 3 > 0))
    assert desk.spam(f"{MONTHLY} --total").doubtful.tolist() == [False, False, True, True]


def test_a_pooled_group_shares_the_doubt_if_many_labels_were_picked(desk):
    sheet = desk.draw(f"--rows 40 {MONTHLY}")
    assert not desk.spam(f"{MONTHLY} --pool").doubtful.any()
    desk.fill(sheet, (sheet.day < "2024-02") | (sheet.index % 2 == 0))
    assert desk.spam(MONTHLY).doubtful.tolist() == [False, True, True]
    assert desk.spam(f"{MONTHLY} --pool").doubtful.all() and "borrows from" in desk.err


def test_a_missing_column_or_first_audit_is_named_as_the_cause(desk):
    desk.draw("--budget 50 --id id --by shop", "first.csv")
    desk.draw("--budget 100 --audit first.csv")
    assert desk.spam().doubtful.all() and "give the earlier files too" in desk.err
    desk.save(QUARTER.rename(columns={"shop": "branch"}))
    assert "gone or renamed" in desk.refusal("estimate", "--audit first.csv")


def test_guesses_of_a_class_that_no_label_met_are_said_to_be_left_out(desk):
    desk.draw("--budget 30").assign(label="ham").to_csv("a.csv", index=False)
    assert "where it names one of these classes: ham 1.000" in desk.run("estimate", "--audit a.csv")
    assert "of its guesses that name a class" in desk.run("estimate", "--audit a.csv --format html")


def test_a_huge_name_of_a_group_is_refused_by_its_line(desk):
    desk.save(QUARTER.assign(shop=QUARTER.shop.mask(QUARTER.index == 700, "x" * 1_000_001)))
    assert "line 702, column 'shop'" in desk.refusal("audit", "--by shop")


def test_ids_that_now_name_other_rows_are_not_believed(desk):
    sheet = desk.draw("--budget 100 --id id")
    redacted = QUARTER.id.isin(sheet.id[sheet.label == "spam"])
    desk.save(QUARTER.assign(text=QUARTER.text.mask(redacted, "removed")))
    assert desk.spam().doubtful.all() and "have changed" in desk.err
    desk.save(posts(800, 0.9, first=7).assign(id=QUARTER.id))
    assert "belongs to other rows" in desk.refusal("estimate", "--audit a.csv")


def test_files_that_have_the_same_ids_and_little_else_keep_their_own_labels(desk):
    frames = {"new.csv": QUARTER, "other.csv": posts(800, 0.9, first=7).assign(id=QUARTER.id)}
    for name, frame in frames.items():
        frame[["id", "llm"]].to_csv(name, index=False)
    files = " ".join(frames)
    sheet = pd.read_csv(io.StringIO(desk.run("audit", "--rows 800 --id id", files=files)))
    spam = sheet[TICKET].str.contains("-2.800.", regex=False)
    sheet.assign(label=np.where(spam, "spam", "ham")).to_csv("a.csv", index=False)
    assert desk.spam(files=files).upper.tolist() == [0, 1]


@pytest.mark.parametrize(("cell", "message"), [("p3", "an earlier row too"), ("", "is no id")])
def test_a_bad_id_is_named_by_its_line(desk, cell, message):
    desk.save(QUARTER.assign(id=QUARTER.id.mask(QUARTER.index == 7, cell)))
    line = desk.refusal("audit", "--id id")
    assert "line 9, column 'id'" in line and message in line


# Keep using them


@pytest.mark.parametrize("size", ["--rows 40", "--budget 200"])
def test_with_ids_only_a_group_that_changed_is_doubtful(desk, size):
    sheet = desk.draw(f"{size} {MONTHLY} --id id")
    before = desk.spam(f"{MONTHLY} --total")
    edited = QUARTER.assign(text=QUARTER.text.where(QUARTER.id.isin(sheet.id), "gone"), new=1)
    desk.save(edited.sort_values("views").iloc[:, ::-1])
    pd.testing.assert_frame_equal(desk.spam(f"{MONTHLY} --total"), before)

    late = posts(5, 1, 3, first=4000)
    desk.save(pd.concat([edited[1:], late, APRIL]).sort_values("views"))
    after = desk.spam(f"{MONTHLY} --total")
    assert after.doubtful.tolist() == [True, False, True, True, True]
    assert after.basis["2024-04"] == "guesses"
    same(after.loc["2024-02"], before.loc[["2024-02"]])

    desk.draw(f"{size} {MONTHLY} --id id", "b.csv")
    assert not desk.spam(f"{MONTHLY} --total --audit b.csv").doubtful.any()


def test_next_month_is_topped_up_until_it_has_caught_up(desk):
    first = desk.draw("--budget 160 --id id")
    before = desk.spam(MONTHLY)
    desk.save(everything := pd.concat([QUARTER, APRIL], ignore_index=True))
    after = desk.spam(f"{MONTHLY} --total")
    pd.testing.assert_frame_equal(after[:3][NUMBERS], before[NUMBERS])
    assert after.doubtful[3:].all() and after.upper["total"] > 0.43

    second = desk.draw("--budget 250 --audit a.csv", "b.csv")
    assert (second.day > "2024-04").sum() == 50 and (second.day[:40] > "2024-04").all()
    expected = MODEL.estimate(everything, audit=audited(everything, first, second))
    same(found := desk.spam("--audit b.csv"), expected)
    assert not found.doubtful.any()
    second.to_csv("a.csv", index=False)
    assert desk.spam().doubtful.all()


def test_a_top_up_lists_only_the_rest_of_the_larger_draw(desk):
    larger, first = desk.draw("--budget 120", "larger.csv"), desk.draw("--budget 60")
    desk.fill(first, (first.index < 50) & (first.index != 7))
    rest = desk.draw("--budget 120 --audit a.csv", "b.csv")
    assert rest[TICKET].tolist() == larger[TICKET][[7, *range(50, 120)]].tolist()
    same(desk.spam("--audit b.csv"), MODEL.estimate(QUARTER, audit=audited(QUARTER, larger)))
    assert "skips" not in desk.err
    assert "continue this one with --budget" in desk.refusal("audit", "--rows 80 --audit a.csv")


def test_a_draw_by_group_is_topped_up_by_group_or_by_budget(desk):
    first = desk.draw(f"--rows 20 {MONTHLY}")
    second = desk.draw("--rows 30 --audit a.csv", "b.csv")
    assert second.day.str[:7].value_counts().tolist() == [10] * 3
    third = desk.draw("--budget 240 --audit a.csv --audit b.csv", "c.csv")
    assert third.day.str[:7].value_counts().tolist() == [90, 60]
    expected = MODEL.estimate(QUARTER, audit=audited(QUARTER, first, second, third))
    same(desk.spam("--audit b.csv --audit c.csv"), expected)
    assert "skips" not in desk.err


@pytest.mark.parametrize("named", ["", "--id id"])
def test_one_of_several_files_keeps_its_labels(desk, named):
    posts(800, 0.9, first=7).assign(id=QUARTER.id).to_csv("other.csv", index=False)
    desk.draw(f"--budget 120 {named}", files="other.csv new.csv")
    both = desk.spam(files="other.csv new.csv")
    same(alone := desk.spam(), both[1:])
    assert not alone.doubtful.any() and "labels left out" in desk.err


def test_a_new_column_in_the_labelled_file_changes_no_label(mmdlib, estimate, known, truth):
    truth.rename(columns={"kind": "answer"}).to_csv("new.csv", index=False)
    mmdlib("audit", "--budget", "360", "--output", "a.csv")
    pd.read_csv("a.csv").assign(kind=lambda f: f.answer).to_csv("a.csv", index=False)
    known.assign(views=np.arange(len(known)) % 9).to_csv("known.csv", index=False)
    assert estimate("--audit", "a.csv").records.lower.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("name", ["by_month.ods", "budget.xlsx"])
def test_audits_and_rows_that_libreoffice_saved_give_the_librarys_answer(desk, name):
    for path in Path(__file__).with_name("libreoffice").glob("*.*"):
        shutil.copy(path, ".")
    rows, sheet = pd.read_csv("posts.csv"), pd.read_excel(name, engine="calamine")
    audit = sheet.set_index("id").label.reindex(rows.id).to_numpy()
    expected = MODEL.estimate_groups(rows, rows.posted.str[:7], audit=audit)
    for file in "posts.csv", "posts.xlsx":
        words = f"--audit {name} --by posted --every month --format json"
        found = pd.DataFrame(json.loads(desk.run("estimate", words, files=file)))
        same(found.query("label == 'spam'"), expected)
        assert "left out" not in desk.err and "Do not trust" not in desk.err
    assert "already holds labels" in desk.refusal("audit", "--output budget.xlsx")


def test_an_audit_of_version_1_is_not_continued_nor_used_for_other_groups(capsys, monkeypatch):
    monkeypatch.chdir(Path(__file__).with_name("released_audits") / "version_1")
    words = ["known.csv", "new.csv", "--label", "kind", "--audit", "by_shop.xlsx"]
    assert main(["audit", *words, "--by", "shop", "--budget", "100"]) == 2
    assert "cannot be continued" in capsys.readouterr().err
    assert main(["estimate", *words]) == 2
    assert "drawn group by group" in capsys.readouterr().err
