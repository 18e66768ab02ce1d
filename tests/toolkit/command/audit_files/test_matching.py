"""Each label goes to its own row, and to no other."""

import shutil

import numpy as np
import pandas as pd
import pytest
from desk import MODEL, NUMBERS, QUARTER, TICKET, posts, same

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


OTHER = posts(800, 0.9, first=7).assign(id=QUARTER.id, text=QUARTER.text, day=QUARTER.day)
OTHER = OTHER.assign(views=QUARTER.views)


def draw_blind(desk, words, truths, name="a.csv"):
    """Draw from files that do not hold the answers. The labeller knows each line's file."""
    desk.run("audit", f"{words} --output {name}", files=" ".join(truths))
    sheet = pd.read_csv(name)
    files = sheet[TICKET].str.extract(r"-v3\w+-\d+\.(\d)")[0].astype(int)
    rows = sheet[TICKET].str.extract(r"row(\d+)")[0].astype(int) - 1
    sheet["label"] = np.array([t.answer for t in truths.values()])[files, rows]
    sheet.to_csv(name, index=False)
    return [t.answer.where(t.index.isin(rows[files == k])) for k, t in enumerate(truths.values())]


@pytest.mark.parametrize("named", ["", "--id id"])
@pytest.mark.parametrize("columns", [["id", "llm"], ["id", "text", "day", "llm"]])
def test_files_with_the_same_ids_keep_their_own_labels(desk, named, columns):
    truths = {"new.csv": QUARTER, "other.csv": OTHER}
    for name, rows in truths.items():
        rows[columns].to_csv(name, index=False)
    audits = draw_blind(desk, f"--budget 200 {named}", truths)
    assert (audits[0].notna() & audits[1].notna()).sum() < 30  # drawn independently
    first, second = (
        MODEL.estimate(t, audit=a) for t, a in zip(truths.values(), audits, strict=True)
    )
    same(desk.spam(files="other.csv new.csv")[:1], second)
    same(desk.spam(files="other.csv"), second)
    assert "left out" in desk.err
    shutil.move("new.csv", "one.csv"), shutil.move("other.csv", "new.csv")
    found = desk.spam(files="new.csv one.csv")
    same(found[:1], second), same(found[1:], first)


def test_the_audit_of_one_file_is_refused_for_its_twin(desk):
    for name, rows in {"new.csv": QUARTER, "other.csv": OTHER}.items():
        rows.drop(columns="answer").to_csv(name, index=False)
    draw_blind(desk, "--budget 100 --id id", {"new.csv": QUARTER})
    assert "differ in 'llm'" in desk.refusal("estimate", "--audit a.csv", files="other.csv")
    [audit] = draw_blind(desk, "--budget 100 --id id", {"other.csv": OTHER}, "b.csv")
    same(
        desk.spam("--audit b.csv", files="other.csv new.csv")[:1],
        MODEL.estimate(OTHER, audit=audit),
    )


def test_files_that_differ_in_nothing_are_told_apart_by_name(desk):
    truths = {"new.csv": QUARTER, "other.csv": OTHER.assign(llm=QUARTER.llm)}
    for name in truths:
        QUARTER[["id", "llm"]].to_csv(name, index=False)
    _, audit = draw_blind(desk, "--budget 200 --id id", truths)
    same(desk.spam(files="other.csv"), MODEL.estimate(truths["other.csv"], audit=audit))


def test_with_an_id_an_edited_row_keeps_its_label_with_a_notice(desk):
    sheet = desk.draw("--budget 100 --id id")
    before = desk.spam()[NUMBERS]
    desk.save(QUARTER.assign(text=QUARTER.text.mask(QUARTER.id.isin(sheet.id[:3]), "removed")))
    assert desk.spam()[NUMBERS].equals(before)
    assert "3 labels (line 2, 3, 4) kept, although their rows have changed in 'text'" in desk.err

    desk.save(recounted := QUARTER.assign(views=QUARTER.views + 1))
    assert desk.spam()[NUMBERS].equals(before)
    recounted.to_csv("later.csv", index=False)
    assert "pass --ignore" in desk.refusal("estimate", "--audit a.csv", files="later.csv")
    assert desk.spam("--ignore views", files="later.csv")[NUMBERS].equals(before)


@pytest.mark.parametrize(
    ("named", "column", "value"), [("--id id", "text", "removed"), ("", "shop", "south")]
)
def test_the_only_cell_beside_the_key_may_change(desk, labels_used, named, column, value):
    rows = QUARTER.assign(shop=np.arange(800) % 9)[["id", column, "llm", "answer"]]
    desk.save(rows)
    sheet = desk.draw(f"--budget 100 {named} --ignore llm answer")
    changed = rows[column] == sheet[column][0]
    desk.save(rows.assign(**{column: rows[column].astype(str).mask(changed, value)}))
    desk.spam()
    assert len(labels_used) == 100 and f"their rows have changed in '{column}'" in desk.err


def test_ids_that_now_name_other_rows_are_not_believed(desk):
    desk.draw("--budget 100 --id id")
    desk.save(QUARTER.sample(frac=1, random_state=0).assign(id=QUARTER.id.to_numpy()))
    assert "belongs to other rows" in desk.refusal("estimate", "--audit a.csv")


def test_rows_that_are_numbered_afresh_are_known_by_their_other_cells(desk, labels_used):
    desk.save(QUARTER.assign(id=range(800)))
    sheet = desk.draw("--budget 100")
    desk.save(QUARTER[::-1].assign(id=range(800)))
    assert not desk.spam().doubtful.any()
    assert dict(labels_used) == dict(zip(799 - sheet.id, sheet.label, strict=True))


def test_a_later_row_with_the_same_key_does_not_take_the_label(desk, labels_used):
    sheet = desk.draw("--budget 50")
    desk.save(QUARTER.assign(day="2024-05-01"), QUARTER)
    desk.spam()
    assert sorted(dict(labels_used)) == [*(800 + QUARTER.index[QUARTER.id.isin(sheet.id)])]


def test_a_label_outlasts_the_deletion_of_its_rows_copies(desk, labels_used):
    desk.save(*[QUARTER[:100]] * 3)
    sheet = desk.draw("--budget 30")
    assert "copies of others" in desk.err
    desk.save(QUARTER[:100])
    desk.spam()
    assert sorted(dict(labels_used)) == [*QUARTER.index[QUARTER.id.isin(sheet.id)]]


def test_a_file_of_nothing_but_guesses_does_not_pass_for_another(desk):
    QUARTER[["llm"]].to_csv("new.csv", index=False)
    OTHER[["llm"]].to_csv("other.csv", index=False)
    [audit] = draw_blind(desk, "--budget 100", {"new.csv": QUARTER})
    same(desk.spam(), MODEL.estimate(QUARTER, audit=audit))
    assert "file's name" in desk.refusal("estimate", "--audit a.csv", files="other.csv")


def test_the_same_customers_may_come_back_next_month(desk):
    desk.save(january := QUARTER[["id", "llm", "answer"]].assign(month="Jan"))
    desk.draw("--budget 100 --by month")
    before = desk.spam("--by month")
    desk.save(january.assign(month="Feb"), january)
    assert desk.spam("--by month").loc["Jan"].equals(before.loc["Jan"])


def test_a_column_may_go_unless_the_rows_are_known_by_it(desk):
    desk.draw("--budget 50 --id id")
    before = desk.spam()
    desk.save(QUARTER.drop(columns=["text", "views"]))
    assert desk.spam().equals(before)
    desk.save(QUARTER.rename(columns={"id": "post"}))
    assert "gone or renamed" in desk.refusal("estimate", "--audit a.csv")


@pytest.mark.parametrize(("cell", "message"), [("p3", "an earlier row too"), ("", "is no id")])
def test_a_bad_id_is_named_by_its_line_at_once(desk, cell, message):
    desk.save(QUARTER.assign(id=QUARTER.id.mask(QUARTER.index == 7, cell)))
    for verb in "audit", "estimate":
        line = desk.refusal(verb, "--id id --label answer")
        assert "line 9, column 'id'" in line and message in line


def test_a_new_column_in_the_labelled_file_changes_no_label(mmdlib, estimate, known, truth):
    truth.rename(columns={"kind": "answer"}).to_csv("new.csv", index=False)
    mmdlib("audit", "--budget", "360", "--output", "a.csv")
    pd.read_csv("a.csv").assign(kind=lambda f: f.answer).to_csv("a.csv", index=False)
    known.assign(views=np.arange(len(known)) % 9).to_csv("known.csv", index=False)
    assert estimate("--audit", "a.csv").records.lower.tolist() == [0.5, 0.5]
