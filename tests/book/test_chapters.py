"""The rules that every chapter's source keeps. Each check is shown to fail on a faulty chapter."""

import ast
import re
import runpy
from pathlib import Path

import jupytext
import pytest
import yaml

ROOT = Path(__file__).parents[2]
CHAPTERS = [ROOT / "book/index.py", *sorted(ROOT.glob("book/[0-9]-*/*.py"))]
PARTS = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))["parts"]
NUMBERED = [page["file"] for part in PARTS if part.get("numbered") for page in part["chapters"]]
# Dark mode swaps light and dark in a figure, and keeps its hues.
SHADES = re.compile(r"\b(black(?!.box)|white|(dark|light|pal|bright)(er|est)|dark|pale)\b", re.I)
FOLDS = runpy.run_path(str(ROOT / "book/_ext/folds.py"))


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_names(node):
    """Another object's private attribute, or an import of a private module or name."""
    if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
        names = [node.attr]
    elif isinstance(node, ast.Import | ast.ImportFrom):
        paths = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
        names = ".".join(paths).split(".")
    else:
        names = []
    return filter(is_private, names)


def caption(cell):
    return cell.metadata.get("mystnb", {}).get("figure", {}).get("caption", "")


def plain(markdown):
    """The words as a reader sees them, without roles, emphasis, capitals or breaks of lines."""
    words = re.sub(r"\{\w+\}`([^`]*?)( <[^`]*>)?`", r"\1", markdown)
    return " ".join(words.replace("*", "").lower().split())


def literal(claim):
    """The claim's words. One that is computed gives its code, which no text holds."""
    return claim.value if isinstance(claim, ast.Constant) else ast.unparse(claim)


def misquotations(text):
    """The claims of ``prose`` that are not the words of the section in which it is called."""
    sections = [{"words": "", "claims": []}]
    for cell in jupytext.reads(text, fmt="py:percent").cells:
        if cell.cell_type == "markdown":
            rest, *later = re.split(r"^##+ ", cell.source, flags=re.M)
            sections[-1]["words"] += f" {rest}"
            sections += [{"words": words, "claims": []} for words in later]
            continue
        sections[-1]["words"] += f" {caption(cell)}"
        for node in ast.walk(ast.parse(cell.source)):
            match node:
                case ast.Call(ast.Name("prose"), [_, claim]) if ast.unparse(claim) != "claim":
                    sections[-1]["claims"].append(literal(claim))
                case ast.Assign([ast.Name("claim")], claim):
                    sections[-1]["claims"].append(literal(claim))
    for section in sections:
        words = plain(section["words"])
        for claim in section["claims"]:
            if not all(plain(part) in words for part in claim.removesuffix(".").split(" … ")):
                yield claim


def faults_of_code(text):
    cells = [c for c in jupytext.reads(text, fmt="py:percent").cells if c.cell_type == "code"]
    tags = [set(cell.metadata.get("tags", [])) for cell in cells]
    if [bool(each & FOLDS["HIDING"]) for each in tags if "parameters" in each] != [False]:
        yield "parameters: there must be one such cell, and it must be visible"
    for position, names in FOLDS["supplied_by_folds"](cells).items():
        if tags[position] & {"remove-cell", "remove-input"}:  # no label can lead to these
            yield from (f"not on the page: {name}" for name in names)
    for cell in cells:
        if shade := SHADES.search(caption(cell)):
            yield f"shade that dark mode inverts: {shade[0]}"
        yield from (f"long line: {line}" for line in cell.source.splitlines() if len(line) > 100)
        for node in ast.walk(ast.parse(cell.source)):
            yield from (f"private name: {name}" for name in private_names(node))
            if isinstance(node, ast.Assert) and node.msg is None:
                yield f"no message: {ast.unparse(node)}"


def faults_of_ending(text):
    exercises = text.partition("# ## Exercises\n")[2]
    if not re.search(r"Exercise \d+ \(open\)", exercises):
        yield 'no open exercise: add "Exercise N (open)" under "## Exercises"'
    if not re.search(r'"solution"|\{dropdown\} Solution', exercises):
        yield "no solved exercise: add a solution"
    if not re.search(r"# ## Further reading\n[#\s]*[^#\s]", text):
        yield 'no further reading: add a few lines under "## Further reading"'


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_keeps_the_rules(path):
    text = path.read_text(encoding="utf-8")
    faults = list(faults_of_code(text))
    if f"book/{path.parent.name}/{path.stem}" in NUMBERED:
        faults += faults_of_ending(text)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_the_notes_of_a_chapter_quote_the_section_that_they_stand_in(path):
    assert list(misquotations(path.read_text(encoding="utf-8"))) == []


def test_a_paraphrase_and_a_note_under_the_wrong_heading_are_found():
    code = "".join(f'prose(True, "{claim}")\n' for claim in ["It rises", "It climbs", "It falls"])
    text = f"# %% [markdown]\n# It rises.\n\n# %%\n{code}\n# %% [markdown]\n# ## Next\n# It falls."
    assert list(misquotations(text)) == ["It climbs", "It falls"]


def test_a_quotation_may_skip_words_and_a_computed_claim_is_refused():
    words = "# The *error* of {doc}`MMD <mmd>` is {glue:text}`x`,\n# and it falls fast."
    claims = ['"Error of MMD is … and it falls."', 'f"{name} falls"']
    code = "".join(f"prose(True, {claim})\n" for claim in claims)
    assert list(misquotations(f"# %% [markdown]\n{words}\n\n# %%\n{code}")) == ["f'{name} falls'"]


def test_each_link_of_the_glossary_leads_to_a_page_that_uses_the_term():
    """The link lands on the first such use, and would otherwise land at the top of the page."""
    folder = ROOT / "book/8-reference"
    glossary = (folder / "glossary.md").read_text(encoding="utf-8")
    strays = []
    for term, entry in re.findall(r"^(\w.*)\n((?:  .*\n)+)", glossary, flags=re.M):
        for page in re.findall(r"\{doc\}`([^`]+)`", entry):
            (source,) = folder.glob(f"{page}.*")
            use = rf"\{{term\}}`({term}|[^`]*<{term}>)`"
            if not re.search(use, source.read_text(encoding="utf-8"), flags=re.I):
                strays.append(f"{source.stem} does not use {{term}}`{term}`")
    assert not strays, "\n".join(strays)


def test_every_page_is_in_the_outline():
    listed = {Path(page["file"]).name for part in PARTS for page in part["chapters"]}
    pages = [*CHAPTERS, *ROOT.glob("book/[0-9]-*/*.md")]
    assert listed | {"index"} == {path.stem for path in pages}


CAPTIONED = '# %% mystnb={{"figure": {{"caption": "{}"}}}}\n'
SOUND = """# %% tags=["parameters"]
n = 1

# %%
from mmdlib import bounds
assert bounds.__name__, "A message."

# %% [markdown]
# ## Exercises
# Exercise 2 (open)
# :::{dropdown} Solution in words
# ## Further reading
#
# A book.
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", set()),
        ('"parameters"', '"parameters", "remove-cell"', {"parameters"}),
        ('"parameters"', "", {"parameters"}),
        ("# %%\n", '# %% tags=["remove-cell"]\nm = 2\n\n# %%\nm + 1\n', {"not on the page"}),
        ("# %%\n", CAPTIONED.format("The black line."), {"shade that dark mode inverts"}),
        ("# %%\n", CAPTIONED.format("A black box, in blue."), set()),
        ("n = 1", "n = " + "1" * 97, {"long line"}),
        ("mmdlib import", "mmdlib._sums import", {"private name"}),
        ("__name__", "_gram", {"private name"}),
        (', "A message."', "", {"no message"}),
        (" (open)", "", {"no open exercise"}),
        ("Solution", "Hint", {"no solved exercise"}),
        ("# A book.", "", {"no further reading"}),
    ],
)
def test_a_broken_rule_is_found(old, new, expected):
    text = SOUND.replace(old, new)
    faults = [*faults_of_code(text), *faults_of_ending(text)]
    assert {fault.split(":")[0] for fault in faults} == expected
