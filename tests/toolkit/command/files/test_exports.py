"""Files as spreadsheets, statistics programs and survey tools export them."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import tempfile
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shop import L, U, with_days

from mmdlib._toolkit.command import main
from mmdlib._toolkit.command.files.content import STANDARD_INPUT, Content
from mmdlib._toolkit.command.files.opening import open_table
from mmdlib._toolkit.tables.context import Context

CLEAN = "L.csv", "U.csv"


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def xlsx(frame, *changes, **options):
    """A workbook's bytes, with (pattern, replacement) pairs applied to its markup."""
    frame.to_excel(original := io.BytesIO(), engine="openpyxl", **{"index": False} | options)
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        parts = {name: old.read(name).decode() for name in old.namelist()}
        for pattern, replacement in changes:
            assert any(re.search(pattern, part) for part in parts.values())
            parts = {name: re.sub(pattern, replacement, part) for name, part in parts.items()}
        for name, part in parts.items():
            new.writestr(name, part)
    return changed.getvalue()


def ods(frame, **options):
    pytest.importorskip("odf")
    frame.to_excel(buffer := io.BytesIO(), engine="odf", **{"index": False} | options)
    return buffer.getvalue()


def xls(frame, merges=()):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Orders")
    for i, row in enumerate([list(frame), *frame.to_numpy().tolist()]):
        for j, cell in enumerate(row):
            if cell is not None:
                sheet.write(i, j, cell)
    sheet.merged_ranges.extend(merges)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def as_r_writes(frame, separator, quoting=csv.QUOTE_NONNUMERIC):
    named = frame.set_axis([str(k + 1) for k in range(len(frame))])
    return named.to_csv(sep=separator, index_label=False, quoting=quoting)


def under_the_header(frame, *rows):
    extra = pd.DataFrame([[row.get(name) for name in frame] for row in rows], columns=list(frame))
    return pd.concat([extra.astype(object), frame.astype(object)])


def survey(frame):
    questions = {name: f"What is your {name}?" for name in frame}
    return under_the_header(frame, questions, {name: f'{{"ImportId":"{name}"}}' for name in frame})


def json_lines(frame):
    return frame.to_json(orient="records", lines=True)


def parquet(frame, **options):
    return frame.to_parquet(**options)


STRICT = [
    (
        "http://schemas.openxmlformats.org/spreadsheetml/2006/main",
        "http://purl.oclc.org/ooxml/spreadsheetml/main",
    ),
    (
        "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
        "http://purl.oclc.org/ooxml/officeDocument/relationships",
    ),
]
SAVED = {
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "bzip2": lambda f: bz2.compress(text(f).encode("utf-16")),
    "xz": lambda f: lzma.compress(text(f, sep=";").encode("cp1252")),
    "JSON Lines": json_lines,
    "JSON Lines, packed": lambda f: gzip.compress(f"\ufeff{json_lines(f)}\n".encode()),
    "xls": xls,
    "ods": ods,
    "xlsx with an empty fill": lambda f: xlsx(f, (r"<fill>.*?</fill>", "<fill/>")),
    "strict xlsx": lambda f: xlsx(f, *STRICT),
    "xlsx with formulas": lambda f: xlsx(f, (r"<v>(\d+\.\d+)</v>", r"<f>\1</f><v>\1</v>")),
    "R, tabs": lambda f: as_r_writes(f, "\t"),
    "R, spaces": lambda f: as_r_writes(f, " "),
    "R, no quotes": lambda f: as_r_writes(f, ",", csv.QUOTE_MINIMAL),
    "R, no quotes, named rows": lambda f: f.rename("g{}".format).to_csv(
        sep="\t", index_label=False
    ),
    "R, with a column of ids": lambda f: as_r_writes(f.rename_axis("id").reset_index(), "\t"),
    "a separator ends each row": lambda f: re.sub(r"(?<=\d|e)\n", ",\n", text(f)),
    "survey": lambda f: text(survey(f)),
    "survey in xlsx": lambda f: xlsx(survey(f)),
    "units that start with a digit": lambda f: text(under_the_header(f, {"items": "10^3/uL"})),
    "two rows of names": lambda f: pd.concat({"order": f}, axis=1).to_csv(),
    "units": lambda f: text(under_the_header(f, {"price": "EUR", "items": "-"})),
}


@pytest.mark.parametrize("way", SAVED)
def test_an_export_gives_the_clean_answer(run, way):
    clean = run()
    assert run(write("l", SAVED[way](L)), "U.csv").agrees_with(clean)
    assert run("L.csv", write("u", SAVED[way](U))).agrees_with(clean)


@pytest.mark.parametrize("way", ["gzip", "JSON Lines", "strict xlsx", "units"])
def test_standard_input_is_read_once(run, refusal, monkeypatch, way):
    with open(write("u", SAVED[way](U))) as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert run("L.csv", "-").agrees_with(run())
        assert "only once" in refusal("L.csv", "-")


@pytest.mark.skipif(os.name != "posix", reason="Windows shows the file until the process ends")
def test_the_copy_of_standard_input_has_no_name_to_outlive_a_kill(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").resolve()))
    os.mkdir("scratch")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"price")))
    with Content(STANDARD_INPUT).open() as file:
        assert file.read() == b"price" and not os.listdir("scratch")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_read(run):
    os.mkfifo("pipe")
    threading.Thread(target=write, args=("pipe", text(U)), daemon=True).start()
    assert run("L.csv", "pipe").agrees_with(run())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_may_first_come_after_megabytes(run, encoding):
    late = U.sort_values("town", key=lambda town: town != "Leeds").assign(remark="x" * 60_000)
    assert run("L.csv", write("u", text(late).encode(encoding))).agrees_with(run())


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
def test_even_a_short_file_is_decoded_as_it_was_written(encoding):
    for cell in "plain", "Köln", "€5", "it’s", "ÉCOLE", "½", "<meta charset=koi8-r>é":
        content = Content(Path(write("u", f"a,b\n1,{cell}\n".encode(encoding))))
        with content.open_text(content.encoding(None, Context())) as (file, _):
            assert file.read() == f"a,b\n1,{cell}\n"


@pytest.mark.parametrize("stored", ["<v />", "", "<v>0</v>"], ids=["openpyxl", "no", "XlsxWriter"])
def test_a_formula_with_no_stored_value_is_named(run, refusal, stored):
    def formulas(frame):
        change = r'(<c r="B\d\d"[^>]*>)<v>(.*?)</v>', rf"\1<f>\2</f>{stored}"
        return xlsx(frame, change)

    cause = "row 10, column 'price': the formula has no stored value"
    assert cause in refusal("L.csv", write("u", formulas(U)))
    assert cause in refusal(write("l", formulas(L)), "U.csv")
    assert run("l", "u", "--ignore", "price").agrees_with(run(*CLEAN, "--ignore", "price"))


@pytest.mark.parametrize(
    "style",
    [
        [
            (r'<worksheet (xmlns(=".*?"))', r"<x:worksheet \1 xmlns:x\2"),
            (r"(</|<(?!worksheet))(worksheet|sheetData|row|c|f|v)\b", r"\1x:\2"),
        ],
        [(r"<(c|f|v)\b", r"\n  <\1")],
        [(r"<f>.*?</f>", '<f t="shared" si="0"/>')],
        [(r'<c (r="B\d+")', r'<c s="0" \1')],
    ],
    ids=["prefixed", "indented", "shared", "styled"],
)
def test_such_a_formula_is_found_however_the_markup_is_written(refusal, style):
    formulas = U.assign(price=[*U.price[:8], *["=1"] * 92])
    assert "row 10, column 'price': the formula" in refusal(
        "L.csv", write("u", xlsx(formulas, *style))
    )


def test_an_audit_names_such_a_formula_in_a_column_that_is_not_used(capsys):
    write("u", xlsx(U.assign(price="=1")))
    assert main(["audit", "L.csv", "u", "--label=kind", "--method=mmd", "--ignore=price"]) == 0
    listed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert set(listed.price) == {"(a formula with no stored value)"}


def ods_with_formulas(frame, shown=None):
    """A workbook whose prices, from row 10, are formulas with no value but the text `shown`."""
    document = pytest.importorskip("odf.opendocument").load(io.BytesIO(ods(frame)))
    from odf.table import TableCell, TableRow
    from odf.text import P

    for row in document.getElementsByType(TableRow)[9:]:
        formula = TableCell(formula="of:=1")
        if shown is not None:
            formula.addElement(P(text=shown))
        row.insertBefore(formula, row.childNodes[1])
        row.removeChild(row.childNodes[2])
    document.write(buffer := io.BytesIO())
    return buffer.getvalue()


def test_an_ods_formula_with_no_stored_value_is_told_from_one_that_gave_nothing(run, refusal):
    cause = "row 10, column 'price': the formula has no stored value"
    assert cause in refusal("L.csv", write("u", ods_with_formulas(U)))
    U.assign(price=U.price[:8]).to_csv("U.csv", index=False)
    assert run("L.csv", write("u", ods_with_formulas(U, shown=""))).agrees_with(run())


def test_a_header_that_is_a_formula_with_no_stored_value_is_named(refusal):
    write("l", xlsx(L.rename(columns={"price": '="price"'})))
    assert "'formula 2, with no stored value'" in refusal("l", "U.csv")


def test_formulas_saved_as_text_are_named(run):
    found = run(write("l", text(L.assign(price=L.price.map("={}*1".format)))), "U.csv")
    assert "'price' left out: it holds formulas" in found.notices


def test_a_formula_may_give_nothing_or_zero(run):
    U.assign(price=[None, 0, *U.price[2:]]).to_csv("U.csv", index=False)
    changes = [
        (r'<c r="B2".*?</c>', '<c r="B2" t="str"><f>""</f><v></v></c>'),
        (r'<c r="B3".*?</c>', '<c r="B3"><f>1-1</f><v>0</v></c>'),
        (' fullCalcOnLoad="1"', ""),
    ]
    assert run("L.csv", write("u", xlsx(U, *changes))).agrees_with(run())


def test_totals_need_no_stored_values(run):
    totals = pd.DataFrame([["Total", "=SUM(B2:B101)", "=SUM(C2:C101)"]], columns=U.columns)
    assert run("L.csv", write("u", xlsx(pd.concat([U, totals])))).agrees_with(run())


@pytest.mark.parametrize("form", ["xlsx", "ods", "xls"])
def test_merged_cells_count_for_every_row_that_they_cover(run, form):
    grouped = U.assign(shop=["north"] * 20 + ["south"] * 80, order=range(100))
    grouped.to_csv("U.csv", index=False)
    if form == "xls":
        firsts = grouped.shop.astype(object).where(~grouped.shop.duplicated(), None)
        content = xls(grouped.assign(shop=firsts), [(1, 20, 3, 3), (21, 100, 3, 3)])
    else:
        content = {"xlsx": xlsx, "ods": ods}[form](grouped.set_index(["shop", "order"]), index=True)
    found = run("L.csv", write("u", content), "--by", "shop")
    assert found.records.rows.tolist() == [20, 20, 80, 80]
    assert found.agrees_with(run(*CLEAN, "--by", "shop"))


def test_merged_cells_that_were_saved_as_text_are_pointed_out(run):
    shops = pd.Series(["north"] * 20 + ["south"] * 80)
    write("u", text(U.assign(shop=shops.mask(shops.duplicated()))))
    assert "fill it down" in run("L.csv", "u", "--by", "shop").notices
    write("u", text(U.assign(shop=shops.mask(shops == "south"))))
    assert "fill it down" not in run("L.csv", "u", "--by", "shop").notices


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_quotation_marks_may_be_escaped_as_r_does(run, separator):
    names = {"Leeds": 'the "Leeds"\nbranch', "Köln": 'Köln 5"'}
    for name, frame in ("L", L.replace(names)), ("U", U.replace(names)):
        frame.to_csv(f"{name}.csv", index=False)
        write(f"{name}.txt", as_r_writes(frame, separator).replace('""', '\\"'))
    assert run("L.txt", "U.csv").agrees_with(run())
    assert run("L.csv", "U.txt").agrees_with(run())


def test_a_stray_quotation_mark_in_the_header_loses_no_rows(run):
    stray = text(U.assign(size=1), sep="\t").replace("size", '"size')
    assert run("L.csv", write("u", stray)).agrees_with(run())


def test_a_missing_code_may_stand_among_booleans(run):
    for name, frame in ("L", L), ("U", U):
        large = (frame.price > 2000).astype(object)
        frame.assign(large=large.mask(frame.index < 9)).to_csv(f"{name}.csv", index=False)
        write(f"{name}.txt", text(frame.assign(large=large.mask(frame.index < 9, ".a"))))
    assert run("L.csv", "U.txt").agrees_with(run())
    assert run("L.txt", "U.csv").agrees_with(run())


@pytest.mark.parametrize(
    "form", ["{total} secs", "{minutes} Minutes {seconds} Seconds", "0:{minutes:02}:{seconds:02},0"]
)
def test_durations_give_the_answer_of_their_seconds(run, form):
    for name, frame in ("L", L), ("U", U):
        totals = frame.price.astype(int)
        frame.assign(price=totals).to_csv(f"{name}.csv", index=False)
        written = [form.format(total=n, minutes=n // 60, seconds=n % 60) for n in totals]
        write(f"{name}.txt", text(frame.assign(price=written)))
    assert run("L.txt", "U.txt").agrees_with(run())


def test_metres_are_no_minutes(run):
    found = run(write("l", text(L.assign(price=L.price.map("{} m".format)))), "U.csv")
    assert "'price' left out: it has units" in found.notices


@pytest.mark.parametrize(
    ("content", "scores"),
    [
        ('"score"\t"plan"\n"1"\t8\t\n"2"\t9\t\n', ["8", "9"]),
        ('"score" "plan"\n"Ann" 8 "a b"\n"Bo" 9 NA\n', ["8", "9"]),
        ('"score"\n"1"\t8\n"2"\t9\n', ["8", "9"]),
        ("score,plan\n3,a,\n9,b,\n", ["3", "9"]),
        ('"score","age"\n"1","30",\n"2","40",\n', ["1", "2"]),
    ],
)
def test_row_names_are_told_from_a_separator_at_the_end(run, content, scores):
    L.assign(score=L["items"])[["score", "kind"]].to_csv("L.csv", index=False)
    write("U.csv", "\n".join(["score", *scores]))
    assert run("L.csv", write("u", content)).agrees_with(run())


@pytest.mark.parametrize(
    "content", ["score\tplan\n3\t8\t\n7\t9\t\n", '"id","score","plan"\n"3",1,8,\n"7",2,9,\n']
)
def test_first_cells_that_may_be_row_names_are_pointed_out(run, content):
    L.assign(score=L["items"])[["score", "kind"]].to_csv("L.csv", index=False)
    assert "'3', '7', ... were read as the column" in run("L.csv", write("u", content)).notices


def in_two_tiers(frame):
    names = [("order", name) if name in ("price", "items") else (name, "") for name in frame]
    return frame.set_axis(pd.MultiIndex.from_tuples(names), axis=1)


@pytest.mark.parametrize("save", [text, lambda frame: xlsx(frame, index=True)], ids=["csv", "xlsx"])
def test_names_that_are_spread_over_two_rows_are_given_as_the_cause(refusal, save):
    assert "two rows of names" in refusal(write("l", save(in_two_tiers(L))), "U.csv")
    assert "two rows of names" in refusal("L.csv", write("u", save(in_two_tiers(U))))
    assert "two rows of names" not in refusal(*CLEAN, "--by", "shop")


def test_cells_beyond_a_sheets_header_are_pointed_out(run):
    found = run("L.csv", write("u", xlsx(U.assign(**{"": "seen"}))))
    assert found.agrees_with(run()) and "right of the header's last name" in found.notices


@pytest.mark.parametrize("save", [xlsx, json_lines])
def test_other_columns_of_text_show_what_a_point_in_a_weight_means(run, save):
    views = np.where(U.price > 2000, 1656, 700)
    U.assign(views=views).to_csv("U.csv", index=False)
    german = U.assign(
        price=U.price.map(str).str.replace(".", ","), views=np.where(views > 999, "1.656", "700")
    )
    found = run("L.csv", write("u", save(german)), "--weights", "views")
    assert found.agrees_with(run(*CLEAN, "--weights", "views"))


def test_decimal_commas_without_quotes_are_no_row_names(refusal):
    write("U.csv", "id,price,town,items\n1,1500,25,Köln,2\n2,1700,5,Leeds,3\n")
    assert "line 2 has 5 cells" in refusal()
    write("U.csv", "price,town,items\n1500,25,Köln,2\n1700,5,Leeds,3\n")
    assert "line 2 has 4 cells" in refusal()


def test_extra_header_rows_are_named_even_over_words_alone(run):
    options = "--use", "town"
    found = run("L.csv", write("u", text(survey(U[["town"]].assign(code="x")))), *options)
    assert found.agrees_with(run(*CLEAN, *options)) and "line 2, 3 left out" in found.notices


def rows_read(frame, **rules):
    table = open_table(Context(write("u", text(frame)), **rules), ["town"])
    return sum(map(len, table.chunks(table.find(["town"]))))


ANSWERS = U[["town"]].assign(
    id=range(100),
    paid=["yes", "no"] * 50,
    email=["Email", None] * 50,
    why=U.price.map("at {}".format),
)
SECOND = {"town": "Response", "paid": "Response", "email": "Email", "why": "Open-Ended Response"}


@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
@pytest.mark.parametrize("columns", [list(ANSWERS), ["town", "id"], ["town", "paid", "why"]])
def test_a_second_header_row_of_words_is_no_respondent(columns):
    export = under_the_header(ANSWERS, SECOND)[columns]
    assert rows_read(export) == 100
    assert rows_read(export, old_rules=True) == 101


@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
def test_a_surveys_ids_may_be_named_for_its_respondents():
    export = under_the_header(ANSWERS, SECOND)[["town", "id"]]
    assert rows_read(export.rename(columns={"id": "Respondent"})) == 100


@pytest.mark.parametrize(
    "row",
    [
        {"town": "Köln", "paid": "yes", "why": "no id"},
        {"town": "Oslo", "paid": "maybe", "id": 500, "why": "new answers"},
        {"town": "Oslo", "paid": "no", "why": "one new answer"},
    ],
)
def test_an_odd_first_respondent_is_kept(row):
    assert rows_read(under_the_header(ANSWERS, row)) == 101


@pytest.mark.parametrize("path", ["choices.0.message", "choices[0].message", "choices.message"])
def test_a_path_into_a_list_names_a_column(run, refusal, path):
    for name, frame in ("l", L), ("u", U):
        replies = [[{"index": 0, "message": {"content": town}}] for town in frame.town]
        write(name, json_lines(frame.drop(columns="town").assign(choices=replies)))
    assert run("l", "u", "--use", f"{path}.content").agrees_with(run(*CLEAN, "--use", "town"))
    assert "there is no column" in refusal("l", "u", "--use", f"{path}.contents")


@pytest.mark.parametrize("row", [{"price": "lots", "town": "Köln"}, {"price": "15O0"}])
def test_a_bad_first_row_is_no_part_of_the_header(refusal, row):
    assert "line 2, column 'price'" in refusal("L.csv", write("u", text(under_the_header(U, row))))


def test_serial_dates_may_stand_in_either_file(run):
    for name, frame in ("L", with_days(L)), ("U", with_days(U)):
        frame = frame.drop(columns="town")
        frame.to_csv(f"{name}.csv", index=False)
        serials = frame.assign(day=(frame.day - pd.Timestamp("2020")).dt.days + 43831)
        write(f"{name}.xlsx", xlsx(serials))
    found = run("L.csv", "U.xlsx")
    assert found.agrees_with(run()) and "read as a spreadsheet's dates" in found.notices
    assert run("L.xlsx", "U.csv").agrees_with(run())


def test_dates_cannot_stand_for_other_numbers(refusal):
    U.assign(price=with_days(U).day).to_csv("U.csv", index=False)
    assert re.search("line 2, column 'price': '2020-.*' is not a number", refusal())


def test_json_keys_may_be_absent_late_or_nested(run):
    gappy = L.assign(price=L.price.mask(L.index < 5))
    gappy.to_csv("L.csv", index=False)
    lines = json_lines(gappy).replace('"price":null,', "")
    assert run(write("l", lines), "U.csv").agrees_with(run())
    nested = re.sub(r'("town":".*?")', r'\1,"buyer":{\1}', json_lines(U))
    found = run("L.csv", write("u", nested), "--by", "buyer.town")
    assert set(found.records.group) == set(U.town)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (U.to_json(orient="records", indent=2), "save the table as JSON Lines"),
        (f"```json\n{json_lines(U)}```", "line 1 is not one whole JSON object"),
        (json_lines(U)[:-9], "line 100 is not one whole JSON object"),
        (SAVED["gzip"](U)[:-30], "damaged"),
        (SAVED["xz"](U)[:50] + bytes(500), "damaged"),
        (b"PK\x03\x04" + bytes(99), "cannot be read as a workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(999), "cannot be read as a workbook"),
        (gzip.compress(tarfile.TarInfo("U.csv").tobuf() + text(U).encode()), "tar archive"),
        (U.to_html(), "this format is not read"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_named_with_its_fault(refusal, content, message):
    line = refusal("L.csv", write("broken", content))
    assert "broken: " in line and message in line


@pytest.mark.parametrize("form", ["csv", "table"])
def test_labels_keep_their_joiners(capsys, form):
    names = {"home": "می\u200cخواهم", "trade": "👩\u200d💻"}
    L.replace(names).to_csv("L.csv", index=False)
    assert main(["estimate", *CLEAN, "--label=kind", "--method=mmd", f"--format={form}"]) == 0
    printed = capsys.readouterr().out
    assert all(name in printed for name in names.values())


def test_advice_spells_a_column_as_it_can_be_typed(run, refusal):
    name = "می\u200cخواهم"
    L.rename(columns={"items": name}).to_csv("L.csv", index=False)
    U.assign(items=[*U["items"][1:], "many"]).rename(columns={"items": name}).to_csv("U.csv")
    advice = re.search("--column '(.*)'", refusal())[1]
    assert f"category: '{name}'" in run(*CLEAN, "--column", advice).notices.replace("'town', ", "")


def test_classes_that_are_spelt_almost_alike_are_pointed_out(run):
    L.assign(kind=["home."] * 5 + L.kind[5:].tolist()).to_csv("L.csv", index=False)
    assert "the classes 'home', 'home.' are spelt almost alike" in run().notices


def test_a_short_row_is_counted_once_however_often_the_file_is_read(run):
    lines = text(U.assign(day="2024-03-01")).splitlines()
    lines[5] = lines[5].removesuffix(",2024-03-01")
    found = run("L.csv", write("u", "\n".join(lines)), "--by", "day", "--every", "month")
    assert re.findall(r"\d+ rows? ended early", found.notices) == ["1 row ended early"]


def test_a_label_may_stand_alone_in_a_list(run, refusal):
    def annotated(labels):
        return json_lines(pd.concat([L, L[:1]]).assign(kind=labels, Comments=[[]] * 61))

    labels = [[label] for label in L.kind]
    found = run(write("l", annotated([*labels, []])), "U.csv")
    assert found.agrees_with(run()) and "1 row with no label" in found.notices
    several = write("l", annotated([*labels, ["home", "trade"]]))
    assert "row 61, column 'kind' holds several values" in refusal(several, "U.csv")


@pytest.mark.parametrize("save", [lambda f: text(f).replace('""', ""), xlsx, json_lines, parquet])
def test_blank_rows_of_one_column_are_counted(run, save):
    gappy = U[["price"]].mask(U[["price"]].isin(U.price[3:8].tolist()))
    found = run("L.csv", write("u", save(gappy)), "--use", "price")
    assert set(found.records.rows) == {95} and "5 empty rows left out" in found.notices


def spoilt(content, number, cell):
    """A file's bytes, with this in place of a town on the line of this number."""
    lines = content.encode().splitlines()
    lines[number - 1] = lines[number - 1].replace(b"Leeds", cell)
    return b"\n".join(lines)


LEEDS = U.assign(town=["Köln", "Orléans"] * 5 + ["Leeds"] * 90)


@pytest.mark.parametrize(
    ("save", "cell", "message"),
    [
        (text, lambda: b"x" * 1_000_001, "line 22.*longer than the limit"),
        (lambda f: text(f[:21]), lambda: b"x" * 1_000_001, "line 22.*longer than the limit"),
        (text, lambda: b"Le\x81ds", "damaged or in another encoding.*--encoding"),
        (
            json_lines,
            lambda: b'x", "a":' + b"[" * 400_000 + b"]" * 400_000 + b',"b":"',
            "nested too deeply",
        ),
        (json_lines, lambda: b"x" * 20_000_001, "a line is longer than the limit"),
    ],
    ids=range(5),
)
def test_one_bad_cell_is_refused_with_its_cause(refusal, save, cell, message):
    packed = gzip.compress(spoilt(save(LEEDS), 22, cell()), 1)
    assert re.search(message, refusal("L.csv", write("u", packed)))


@pytest.mark.parametrize(
    ("save", "cell"), [(text, b"Le\0eds"), (json_lines, rb"Leeds\ud83d"), (json_lines, b"Leeds\t")]
)
def test_one_odd_character_is_read_past(run, save, cell):
    found = run("L.csv", write("u", spoilt(save(LEEDS), 22, cell)))
    assert set(found.records.rows) == {100}


def test_a_note_far_from_the_table_is_refused_before_the_sheet_is_loaded(refusal):
    note = '<row r="1048576"><c r="Z1048576" t="inlineStr"><is><t>a note</t></is></c></row>'
    write("u", xlsx(U, ("</sheetData>", note + "</sheetData>")))
    assert "reaches row 1,048,576 and column 26" in refusal("L.csv", "u")


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: int(t.timestamp()),
        lambda t: int(t.timestamp()) * 1000,
        "{:%Y%m%d}".format,
        "{:%b %Y}".format,
        "{:%y-%m-%d}".format,
        "{:%a %b %d %H:%M:%S +0000 %Y}".format,
        lambda t: f"{t:%Y/%m/%d %I:%M:%S %p} GMT+14",
        "{:%Y-%m-%dT%H:%M:%S}-08:00".format,
    ],
)
def test_exported_times_fall_in_their_months(run, spell):
    when = pd.date_range(end="2024-03-31 11:00", periods=100, freq="12h", tz="UTC")
    write("u", text(U.assign(when=list(map(spell, when)))))
    found = run("L.csv", "u", "--by", "when", "--every", "month").records
    assert dict(zip(found.group, found.rows, strict=True)) == {"2024-02": 39, "2024-03": 61}


def test_parquets_old_timestamps_reach_the_year_9999(run):
    ends = np.array(["2024-03-31", "9999-12-31"] * 50, "datetime64[s]")
    write("u", parquet(U.assign(ends=ends), use_deprecated_int96_timestamps=True))
    assert set(run("L.csv", "u", "--by", "ends", "--every", "year").records.group) == {
        "2024",
        "9999",
    }
