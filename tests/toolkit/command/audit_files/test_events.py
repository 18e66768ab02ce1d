"""Whatever happens to the export between one step of an audit and the next, the labels hold."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from desk import MODEL, posts, same

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def as_excel_saves_it(rows, name):
    days = pd.to_datetime(rows.day)
    rows = rows.assign(day=days.dt.strftime("%d.%m.%Y"), score=rows.score.round(9))
    rows.to_csv(name, index=False, sep=";", decimal=",", encoding="cp1252")


FORMATS = {
    ".csv": lambda rows, name: rows.to_csv(name, index=False),
    ".txt": as_excel_saves_it,
    ".parquet": lambda rows, name: rows.assign(day=pd.to_datetime(rows.day)).to_parquet(name),
    ".jsonl": lambda rows, name: rows.to_json(name, orient="records", lines=True),
}


class Export:
    """Some rows, and the file that they are saved in.

    `serial` names a row for the test alone. Unless the rows are `unique`, the file has no column
    that tells them all apart, and some rows are there twice.
    """

    def __init__(self, rng, unique):
        self.rng, self.unique, self.made = rng, unique, 0
        self.path, self.rows = Path("new.csv"), self.new_rows(400)
        self.save()

    def new_rows(self, n):
        rng = self.rng
        rows = posts(n, rng.random(), 1 + self.made // 400, first=self.made)
        rows = rows.assign(
            serial=rows.id, shop=rng.choice(list("abc"), n), score=rng.normal(size=n)
        )
        self.made += n
        if self.unique:
            return rows
        rows = rows.assign(text=rows.text.str[:11]).drop(columns="id")
        return pd.concat([rows, rows[: n // 10]], ignore_index=True)

    def save(self):
        FORMATS[self.path.suffix](self.rows.drop(columns="serial"), self.path)

    def sort(self):
        self.rows = self.rows.sort_values(self.rng.choice(["day", "views"]), ascending=False)

    def append(self):
        parts = [self.rows, self.new_rows(self.rng.integers(5, 120))]
        self.rows = pd.concat(parts[:: self.rng.choice([1, -1])])

    def delete(self):
        gone = self.rng.choice(self.rows.serial.unique(), self.rng.integers(1, 60))
        self.rows = self.rows[~self.rows.serial.isin(gone)]

    def regroup(self):
        self.rows = self.rows.assign(shop=self.rows.shop.replace(*self.rng.choice(list("abcd"), 2)))

    def add_column(self):
        self.rows = self.rows.assign(note=self.rng.random(len(self.rows))).iloc[:, ::-1]

    def save_as(self):
        self.path = Path(f"export{self.rng.integers(100)}{self.rng.choice(list(FORMATS))}")


EVENTS = (
    Export.sort,
    Export.append,
    Export.delete,
    Export.regroup,
    Export.add_column,
    Export.save_as,
)


@pytest.mark.parametrize("seed", range(6))
def test_every_label_counts_for_its_row_and_no_row_is_asked_for_twice(desk, labels_used, seed):
    rng = np.random.default_rng(seed)
    named, export = "--id id" if seed % 3 == 0 else "", Export(rng, unique=seed % 3 < 2)
    sheets, asked = "", pd.Series([], dtype=object)

    def labels_held():
        """A copy of a row is as good as the row."""
        return asked[asked.isin(export.rows.serial)].sort_values().tolist()

    for step, budget in enumerate([40, 90, 200]):
        words = f"--budget {budget} --by shop {named} {sheets}"
        sheet = desk.draw(words, f"{step}.csv" if step else "a.csv", files=str(export.path))
        assert len(sheet) == budget - len(labels_held())
        places = sheet["audit ticket"].str.extract(r"row(\d+)")[0].astype(int) - 1
        asked = pd.concat([asked, export.rows.serial.iloc[places]])
        assert (
            asked.value_counts().reindex(export.rows.serial).fillna(0)
            <= export.rows.serial.value_counts()[export.rows.serial]
        ).all()
        sheets += f" --audit {step}.csv" if step else "--audit a.csv"

        for event in rng.choice(
            EVENTS if step < 2 else [e for e in EVENTS if e != Export.append], 4
        ):
            event(export)
        export.save()
        labels_used.clear()
        found = desk.spam(sheets, files=str(export.path))
        places, labels = map(list, zip(*labels_used, strict=True))
        assert sorted(export.rows.serial.iloc[places]) == labels_held()
        assert export.rows.answer.iloc[places].tolist() == labels

    audit = np.full(len(export.rows), None)
    audit[places] = labels
    same(found, MODEL.estimate(export.rows, audit=audit))  # that of a simple random sample
    assert not found.doubtful.any()
