"""Sheets, with their formulas and merged cells."""

import io

import pandas as pd
import pytest
from exports import (
    CLEAN,
    ods,
    write,
    xls,
    xlsx,
)
from shop import L, U

from mmdlib._toolkit.command import main


def test_sheets_are_found_by_their_columns_or_by_name(run, refusal):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"Read me": ["Orders"]}).to_excel(book, sheet_name="Notes", index=False)
        U[:50].to_excel(book, sheet_name="March", index=False)
        U.to_excel(book, sheet_name="Whole year", index=False)
        L.to_excel(book, sheet_name="Checked", index=False)
    assert run("book.xlsx", "book.xlsx:Whole year").agrees_with(run())
    first = run("L.csv", "book.xlsx")
    assert set(first.records.rows) == {50} and "only 'March' was read" in first.notices
    assert "no sheet 'May'; the sheets are 'Notes', 'March'" in refusal("L.csv", "book.xlsx:May")
    assert "sheets" in refusal("L.csv", "U.csv:March")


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


def test_cells_beyond_a_sheets_header_are_pointed_out(run):
    found = run("L.csv", write("u", xlsx(U.assign(**{"": "seen"}))))
    assert found.agrees_with(run()) and "right of the header's last name" in found.notices


def test_a_note_far_from_the_table_is_refused_before_the_sheet_is_loaded(refusal):
    note = '<row r="1048576"><c r="Z1048576" t="inlineStr"><is><t>a note</t></is></c></row>'
    write("u", xlsx(U, ("</sheetData>", note + "</sheetData>")))
    assert "reaches row 1,048,576 and column 26" in refusal("L.csv", "u")
