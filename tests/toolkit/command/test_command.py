"""The command, on files as people save them."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mmdlib import MMDQuantifier
from mmdlib._toolkit.command import main
from mmdlib._toolkit.command.files import opening

FIELDS = ["file", "group", "label", "rows", "ratio", "lower", "upper", "fit_pvalue"]


def table(counts, seed):
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], counts)
    return pd.DataFrame(
        {
            "unit price": (1500 + 900 * y + rng.normal(0, 400, len(y))).round(2),
            "town": rng.choice(["Orléans", "Köln", "new\nyork"], len(y)),
            "weight": np.where(rng.random(len(y)) < 0.1, np.nan, rng.normal(y).round(2)),
            "kind": np.array(["None", "spam"])[y],
            "video": rng.choice(["v1", "v2"], len(y)),
        }
    )


L, U = table([40, 40], 0).drop(columns="video"), table([90, 30], 1).drop(columns="kind")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    L.to_csv("L.csv", index=False)
    U.to_csv("U.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(*more, inputs=("L.csv", "U.csv"), status=0):
        arguments = ["estimate", *inputs, "--label", "kind", "--method", "mmd", *more]
        found = main(arguments)
        out, err = capsys.readouterr()
        assert found == status, err
        return out, err

    return run


@pytest.fixture
def shares(run):
    def shares(*inputs):
        records = json.loads(run("--format", "json", inputs=inputs)[0])
        return pd.DataFrame(records).drop(columns="file")

    return shares


def test_the_command_gives_the_librarys_numbers(run):
    out, err = run("--format", "csv", "--by", "video", inputs=("L.csv", "U.csv", "U.csv"))
    found = pd.read_csv(io.StringIO(out), keep_default_na=False)
    with pytest.warns(UserWarning, match="missing cells"):
        model = MMDQuantifier(random_state=0).fit(L[["town", "unit price", "weight"]], L.kind)
        expected = model.estimate_groups(U, "video")
    assert list(found) == [*FIELDS, "misfit", "doubtful", "basis"] and len(found) == 8
    assert found.label.tolist() == ["None", "spam"] * 4
    np.testing.assert_allclose(found[FIELDS[3:]][:4], expected[FIELDS[3:]], atol=1e-9)
    assert "learnt from 80 rows" in err and "number: 'unit price', 'weight'" in err


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def priced(frame, marks):
    prices = [
        f"{price:,.2f}".translate(str.maketrans(",.", marks)) for price in frame["unit price"]
    ]
    return frame.assign(**{"unit price": prices})


def binary(write):
    def save(frame):
        write(frame, buffer := io.BytesIO())
        return buffer.getvalue()

    return save


SAVED = {
    "semicolons and decimal commas": lambda f: text(priced(f, ".,"), sep=";", decimal=",").encode(),
    "thousands": lambda f: text(priced(f, ",.")).encode(),
    "tabs": lambda f: text(f, sep="\t").encode(),
    "byte-order mark": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f).encode("utf-16"),
    "utf-16 with no mark": lambda f: text(f).encode("utf-16-le"),
    "windows": lambda f: text(f).replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda f: text(f).replace("\n", "\r").encode(),
    "title and empty rows": lambda f: f"Sales, 2024\n\n{text(f)},,,\n\n".encode(),
    "headers": lambda f: text(f.iloc[:, ::-1].rename(columns=lambda n: f" {n.title()} ")).encode(),
    "missing values": lambda f: text(f, na_rep="N/A").encode(),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL).encode(),
    "row numbers": lambda f: f.to_csv().encode(),
    "xlsx": binary(lambda f, to: f.to_excel(to, index=False, startrow=2, startcol=1)),
    "parquet": binary(lambda f, to: f.to_parquet(to)),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them_give_the_clean_answer(shares, way):
    Path("l").write_bytes(SAVED[way](L))
    Path("u").write_bytes(SAVED[way](U))
    expected = shares("L.csv", "U.csv")
    pd.testing.assert_frame_equal(shares("l", "U.csv"), expected)
    pd.testing.assert_frame_equal(shares("L.csv", "u"), expected)


def test_the_size_of_the_chunks_changes_nothing(shares, monkeypatch):
    expected = shares("L.csv", "U.csv")
    monkeypatch.setattr(opening, "CHUNK_CELLS", 25)
    pd.testing.assert_frame_equal(shares("L.csv", "U.csv"), expected)


def test_spellings_of_a_label_are_merged_and_rows_without_one_are_counted(run, shares):
    expected = shares("L.csv", "U.csv")
    loose = pd.concat([L, L[:3].assign(kind="")], ignore_index=True)
    loose.loc[[50, 51], "kind"] = [" SPAM", "Spam "]
    loose.to_csv("L.csv", index=False)
    pd.testing.assert_frame_equal(shares("L.csv", "U.csv"), expected)
    assert "3 rows with no label" in run()[1]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"])
def test_spellings_of_dates_agree(shares, form):
    for name, frame, price in (("L", L, L["unit price"]), ("U", U, U["unit price"])):
        days = pd.Timestamp("2020") + pd.to_timedelta(price // 10, "D")
        frame = frame.drop(columns="unit price")
        frame.assign(day=days).to_csv(f"{name}.csv", index=False)
        frame.assign(day=days.dt.strftime(form)).to_csv(name, index=False)
    pd.testing.assert_frame_equal(shares("L", "U"), shares("L.csv", "U.csv"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("unit price,town,weight\n", "no rows"),
        ("unit price,town\n1,Köln\n", "no column 'weight'"),
        ("unit price,town,weight\n1,Köln,2\nlots,Köln,2\n", "line 3, column 'unit price': 'lots'"),
        ("unit price;town;weight\n1,234;Köln;2\n", "--decimal"),
        ("unit price,town,weight\n1,Köln,2,3\n", "line 2 has 4 cells"),
        ('unit price,town,weight\n1,"Köln,2\n1,Köln,2\n', "not closed"),
        ("unit price,town,weight\n1," + "x" * 1_000_001 + ",2\n", "limit of 1,000,000"),
    ],
    ids=range(8),
)
def test_a_bad_file_gets_one_line_and_spares_the_earlier_output(run, content, message):
    Path("U.csv").write_text(content, encoding="utf-8")
    Path("out.csv").write_text("earlier")
    out, err = run("--output", "out.csv", "--plot", "out.png", status=2)
    assert not out and err.count("\n") == 1 and "U.csv" in err and message in err
    assert Path("out.csv").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["L.csv", "U.csv", "out.csv"]


@pytest.mark.parametrize("typo", ["V1", "v1."])
def test_groups_that_are_spelt_almost_alike_are_pointed_out(run, typo):
    U.assign(video=[typo, *U.video[1:]]).to_csv("U.csv", index=False)
    assert "spelt almost alike" in run("--by", "video")[1]


def test_a_continuous_label_gets_one_line(run):
    _, err = run("--label", "unit price", status=2)
    assert err.count("\n") == 1 and "continuous" in err


def test_an_input_is_never_overwritten(run):
    assert "already uses" in run("--output", "U.csv", status=2)[1]


def test_labels_are_spared_even_without_their_tickets_but_results_are_replaced(run):
    Path("checked.csv").write_text("kind,size\nspam,3\n", encoding="utf-8")
    assert "holds labels" in run("--output", "checked.csv", status=2)[1]
    Path("checked.csv").write_text("kind,ratio\nspam,3\n", encoding="utf-8")
    run("--output", "checked.csv")
    assert "upper" in Path("checked.csv").read_text(encoding="utf-8")


def test_a_total_does_not_count_a_file_twice(run, capsys):
    assert main(["estimate", "L.csv", "U.csv", "./U.csv", "--label", "kind", "--total"]) == 2
    assert "given twice" in capsys.readouterr().err


def test_users_text_stays_text(run):
    L.replace({"kind": {"spam": "=1+1", "None": r"$\oops$"}}).to_csv("L.csv", index=False)
    assert ",'=1+1," in run("--format", "csv", "--plot", "shares.svg")[0]
    assert r"$\oops$" in Path("shares.svg").read_text(encoding="utf-8")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "mmdlib", "estimate", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--label" in done.stdout and "numpy" not in done.stderr
