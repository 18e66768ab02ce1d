"""The helpers that chapters share, and the script that executes a chapter."""

import runpy
import subprocess
import sys
from ast import literal_eval
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from myst_nb.ext.glue import extract_glue_data_cell
from PIL import Image, ImageColor

from mmdbook import notebook

EXECUTE = Path(__file__).parents[2] / "book" / "_ext" / "execute.py"
PARAMETERS = '# %% tags=["parameters"]\nprofile = "quick"\n\n'


def run_chapter(folder, text):
    (folder / "chapter.py").write_text(text)
    execute = runpy.run_path(str(EXECUTE))["execute"]
    execute(folder / "chapter.py", folder / "chapter.ipynb", {"profile": "full"})
    return nbformat.read(folder / "chapter.ipynb", as_version=4)


def test_a_chapter_gets_its_profile_and_glues_what_only_a_notebook_shows(tmp_path):
    code = """# %%
import numpy as np
from mmdbook.notebook import glue
glue("profile", profile)
glue("share", np.float32(0.256), ".0%")
glue("count", np.int64(12_000), ",d")
"""
    cell = run_chapter(tmp_path, PARAMETERS + code).cells[-1]
    assert cell.outputs[1].data["text/markdown"] == "`share` = 26%"
    glued = {key: output.data["text/plain"] for key, output in extract_glue_data_cell(cell)}
    shown = {key: literal_eval(text) for key, text in glued.items()}  # as MyST reads them
    assert shown == {"profile": "full", "share": "26%", "count": "12,000"}
    assert cell.outputs == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PARAMETERS + "# %%\nassert 1 > 2", "AssertionError"),
        ("# %%\nx = 1", "parameters"),
        ('# %% tags=["parameters"]\nprofil = 1', "no parameter profile. It has: profil"),
    ],
)
def test_a_faulty_chapter_leaves_no_notebook(tmp_path, text, message):
    with pytest.raises(SystemExit, match=message):
        run_chapter(tmp_path, text)
    assert not (tmp_path / "chapter.ipynb").exists()


def test_settings_are_typed_and_written_into_the_parameters_cell():
    script = runpy.run_path(str(EXECUTE))
    code = 'σ, n = 1.0, 200  # sizes\nsets = [\n    "a",\n]\nname = ""\nrows = 2 * n'
    cell = nbformat.v4.new_code_cell(code, metadata={"tags": ["parameters"]})
    texts = {"n": "50", "σ": "0.1", "sets": "['b', 'c']", "name": "tcp://host:8786"}
    settings = {name: script["typed"](text) for name, text in texts.items()}
    script["set_parameters"](Path("x.py"), nbformat.v4.new_notebook(cells=[cell]), settings)
    assert cell.source.splitlines() == [
        "σ, n = 0.1, 50  # sizes",
        "sets = ['b', 'c']",
        'name = "tcp://host:8786"',
        "rows = 2 * n",
    ]


def test_a_chapter_runs_on_one_thread_of_blas(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    code = """# %%
from threadpoolctl import threadpool_info
from mmdbook.notebook import setup
setup()
import scipy.linalg
print({pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"})
"""
    assert run_chapter(tmp_path, PARAMETERS + code).cells[-1].outputs[0].text == "{1}\n"


def test_glue_refuses_what_no_sentence_can_quote():
    with pytest.raises(ValueError, match="'key'"):
        notebook.glue("key", np.ones(2))


def test_a_sentence_that_fails_gets_a_note_and_stops_nobody(capsys):
    notebook.prose(True, "Right.")
    notebook.prose(False, "Wrong.")
    assert capsys.readouterr().out == f"{notebook.OUTDATED} “Wrong.”\n"
    notebook.prose(False, "About something else.", ran=False)
    assert notebook.OUTDATED not in capsys.readouterr().out


def test_a_changed_number_is_shown_beside_one_that_was_not_measured(monkeypatch):
    shown = []
    monkeypatch.setattr(notebook, "display", lambda output, **options: shown.append(output))
    sentences = ["A has «a: 1», and B «b: 2».", "B has «b: 2», and C «c: 3»."]
    monkeypatch.setattr(notebook, "_sentences", sentences)
    for name, value in {"a": 5, "b": np.nan, "c": 3}.items():
        notebook.glue(name, value)
    notebook._show_changes()
    assert shown[-1].data.splitlines()[2:] == [
        "- A has <del>1</del> <b>5</b>, and B <del>2</del> <b>not measured</b>."
    ]


def test_the_front_pages_figure_can_be_written_as_an_image(tmp_path):
    image = tmp_path / "new" / "figure.png"
    subprocess.run([sys.executable, EXECUTE.with_name("front_figure.py"), image], check=True)
    pixels = np.asarray(Image.open(image).convert("RGB"))
    for method in ("MMD", "SMO-MKL"):
        assert np.all(pixels == ImageColor.getrgb(notebook.colour(method)), axis=2).any()


def test_no_two_methods_look_alike():
    methods = notebook._METHODS
    assert len(set(map(notebook.colour, methods))) == len(methods)
    assert len(set(map(notebook.marker, methods))) == len(methods)
    with pytest.raises(ValueError, match="PALETTE"):
        notebook.colour("mmd")


def test_a_table_formats_each_column_and_shortens_nothing():
    name = "a < b, " * 20 + "and so on"
    frame = pd.DataFrame(
        {"rows": [12000, 5], "error": [0.12345, np.nan]}, pd.Index([name, "c"], name="set")
    )
    soup = BeautifulSoup(notebook.table(frame, {"rows": ",d"}).data, "html.parser")
    cells = [[cell.text for cell in row.find_all(["th", "td"])] for row in soup.find_all("tr")]
    assert cells == [["set", "rows", "error"], [name, "12,000", "0.123"], ["c", "5", "–"]]


@pytest.mark.parametrize("value", [1e5, [50, 100], 0, "50"])
def test_a_count_that_is_not_one_whole_number_is_named(value):
    with pytest.raises(ValueError, match="Give n_u as one whole number"):
        notebook.check_counts(n=np.int64(50), n_u=value)
