"""The notebooks that a reader downloads, or opens with `make lab`."""

import os
import re
import runpy
import secrets
import socket
import subprocess
import sys

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient
from playwright.sync_api import expect

from mmdbook.notebook import NOT_MEASURED, OUTDATED, UNCHECKED
from mmdbook.paper.claims import CLAIMS, judge
from mmdbook.paper.curves import Errors, stored
from mmdbook.paper.protocol import UCI

from .outline import BUILD, CHAPTERS, OUTLINE, ROOT, SITE, download, executed

MARKUP = re.compile(r"\{[a-z]+:[a-z]+\}|\{(cite|doc|ref|numref|func|class)\}|:::|^\(\S+\)=", re.M)
ADDED = re.compile(r"%pip install|^follow_text\(", re.M)
HEADING = re.compile(r"\A(%%capture solution\n.*\n.*\n|# @title.*\n)")
IN_A_TERMINAL = """async command => {
    const {token} = JSON.parse(document.getElementById("jupyter-config-data").textContent);
    const {name} = await (await fetch(`/api/terminals?token=${token}`, {method: "POST"})).json();
    const socket = new WebSocket(`ws://${location.host}/terminals/websocket/${name}?token=${token}`);
    socket.onopen = () => socket.send(JSON.stringify(["stdin", `${command}; echo done$?\\r`]));
    let shown = "";
    return new Promise(done => socket.onmessage = ({data}) =>
        /done\\d/.test(shown += JSON.parse(data)[1]) && done(shown));
}"""
hand_out = runpy.run_path(str(ROOT / "book/_ext/lab.py"))["hand_out"]


def read(path):
    return nbformat.read(path, as_version=4)


def cells(notebook, kind):
    return [cell for cell in notebook.cells if cell.cell_type == kind]


@pytest.mark.parametrize("page", CHAPTERS)
def test_every_statement_of_the_text_holds(page):
    outputs = [out for cell in cells(read(executed(page)), "code") for out in cell.outputs]
    assert [out.data[UNCHECKED] for out in outputs if UNCHECKED in out.get("data", {})] == []
    assert [out for out in outputs if "scrapbook" in str(out) and NOT_MEASURED in str(out)] == []
    printed = [out.get("text", "") for out in outputs]
    assert [line for line in "".join(printed).splitlines() if OUTDATED in line] == []


@pytest.mark.parametrize("page", CHAPTERS)
def test_a_download_holds_the_chapters_code_and_the_pages_words(page):
    soup = BeautifulSoup((SITE / f"{page}.html").read_text(encoding="utf-8"), "html.parser")
    assert soup.select(f"a[href$='{download(page).relative_to(SITE).as_posix()}']")
    notebook = read(download(page))
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"

    code = [cell for cell in cells(notebook, "code") if not ADDED.search(cell.source)]
    originals = cells(read(executed(page)), "code")
    assert [HEADING.sub("", c.source) for c in code] == [c.source for c in originals]
    assert all(cell.execution_count for cell in code if cell.source)
    assert sum(bool(re.search(r"^profile\b", cell.source, re.M)) for cell in code) == 1
    for cell, original in zip(code, originals, strict=True):
        if "solution" in original.metadata.get("tags", []):
            assert cell.metadata.jupyter.source_hidden

    text = "\n\n".join(cell.source for cell in cells(notebook, "markdown"))
    assert MARKUP.findall(text) == []
    assert "install" in text
    for quoted in soup.select("article :is(.pasted-text, figcaption .caption-number)"):
        assert " ".join(quoted.text.split()) in text.replace("\\", "").replace("&lt;", "<")


def test_the_notebooks_sort_in_reading_order_and_every_link_between_them_holds():
    paths = sorted((BUILD / "notebooks").glob("*.ipynb"))
    pages = [page.rpartition("/")[2] for page in OUTLINE if not page.endswith("/api")]
    assert [path.stem.partition("-")[2] for path in paths] == ["contents", *pages]
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    linked = set(re.findall(r'(?:\]\(|href=\\")([^():"]+\.ipynb)', text))
    assert linked == {path.name for path in paths[1:]}


def run_all(name, folder, old="", new=""):
    """What each cell of a downloaded notebook shows, once a reader has edited it and run it."""
    notebook = read(download(name))
    notebook.cells = [cell for cell in cells(notebook, "code") if "%pip" not in cell.source]
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            assert old in cell.source
            cell.source = cell.source.replace(old, new)
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return {
        cell.source: "".join(
            out.get("text") or out.data.get("text/markdown") or out.data.get("text/html", "")
            for out in cell.outputs
        )
        for cell in notebook.cells
    }


def test_run_all_changes_no_number_and_uncovers_no_solution(tmp_path):
    shown = run_all("tail-bounds", tmp_path)
    assert {text for code, text in shown.items() if "@title Solution" in code} == {""}
    assert not re.search(f"<del>|` = |{OUTDATED}", "".join(shown.values()))


def test_a_changed_setting_shows_the_new_verdicts_and_numbers(tmp_path):
    shown = "".join(run_all("what-reproduced", tmp_path, "seeds = 60", "seeds = 10").values())
    rows = stored()
    early, late = Errors(rows[rows.seed < 10]), Errors(rows)
    verdicts = {c.text: (judge(c, late).verdict, judge(c, early).verdict) for c in CLAIMS.values()}
    changed = {text: pair for text, pair in verdicts.items() if pair[0] != pair[1]}
    assert changed
    for text, (old, new) in changed.items():
        assert re.search(rf"- {text[:6]}.* · <del>{old}</del> <b>{new}</b>", shown)
    before, after = (errors.ratio("MMD-MKL", "MMD (median)", UCI) for errors in (late, early))
    assert f"MMD-MKL’s ratio is <del>{before}</del> <b>{after}</b>, which is no gain." in shown


@pytest.mark.parametrize("damage", [b"", b'{"cells": [', b"[]", b"{}", b"\xff\xfe", b"<<<<<<< a"])
def test_a_damaged_notebook_is_kept_and_stops_nothing(tmp_path, monkeypatch, capsys, damage):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    built, working = tmp_path / "built", tmp_path / "working"
    for folder in (built, working):
        folder.mkdir()
    for name in ("damaged", "sound"):
        nbformat.write(nbformat.v4.new_notebook(), built / f"{name}.ipynb")
    (working / "damaged.ipynb").write_bytes(damage)
    hand_out(built, working)
    assert "damaged.ipynb: it is damaged" in capsys.readouterr().out
    assert (working / "damaged.ipynb").read_bytes() == damage
    assert (working / "sound.ipynb").exists()


def test_a_readers_edits_survive_a_new_build(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    built, working = tmp_path / "built", tmp_path / "working"
    built.mkdir()

    def build(text):
        for name in ("edited", "untouched"):
            notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(text)])
            nbformat.write(notebook, built / f"{name}.ipynb")
        hand_out(built, working)

    build("n = 1")
    mine = working / "edited.ipynb"
    mine.write_text(mine.read_text().replace("n = 1", "n = 50"))
    build("n = 2")
    assert read(mine).cells[0].source == "n = 50"
    assert read(working / "untouched.ipynb").cells[0].source == "n = 2"


def test_copies_under_earlier_names_move_to_their_place_with_their_edits(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    working = tmp_path / "working"

    def build(first, second):
        (built := tmp_path / first).mkdir()
        for name, other in [(first, second), (second, first)]:
            text = nbformat.v4.new_markdown_cell(f"[Next]({other}.ipynb) n = 1")
            nbformat.write(nbformat.v4.new_notebook(cells=[text]), built / f"{name}.ipynb")
        hand_out(built, working)
        return {path.stem: read(path).cells[0].source for path in working.iterdir()}

    build("edited", "untouched")
    mine = working / "edited.ipynb"
    mine.write_text(mine.read_text().replace("n = 1", "n = 50"))
    (working / "2024-edited.ipynb").write_bytes(mine.read_bytes())
    for first, second in [("1.1-edited", "1.2-untouched"), ("2.1-edited", "1.1-untouched")]:
        assert build(first, second) == {
            first: f"[Next]({second}.ipynb) n = 50",
            second: f"[Next]({first}.ipynb) n = 1",
            "2024-edited": "[Next](untouched.ipynb) n = 50",  # the reader's own name
        }


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab on loopback, started as `make lab` starts it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    private = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    environment = os.environ | private | {"JUPYTER_TOKEN": token, "PATH": os.defpath}
    command = [sys.executable, ROOT / "book/_ext/lab.py", BUILD / "notebooks"]
    command += [tmp_path / "notebooks", "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", f"--port={port}", "--LabApp.news_url=None"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--LabApp.extension_manager=readonly"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("is running at" in line for line in server.stderr), "JupyterLab stopped."
            yield f"http://127.0.0.1:{port}/?token={token}"
        finally:
            server.terminate()
            server.communicate()


def test_jupyterlab_opens_at_the_contents_and_a_chapter_reads_and_plays(lab, browser):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    page.set_default_timeout(120_000)
    expect.set_options(timeout=120_000)
    page.goto(lab)
    notebook = page.locator(".jp-NotebookPanel:visible")
    links = notebook.locator(".jp-MarkdownCell li a")
    expect(links).to_have_count(len(OUTLINE) - 1)  # all but the API
    assert (
        links.nth(OUTLINE.index("book/1-problem/why-counting-fails")).inner_text().startswith("1. ")
    )

    links.nth(OUTLINE.index("book/2-guarantees/theorem-1")).click()
    statement = notebook.locator("blockquote", has_text="Theorem 1 (Iyer").first
    expect(statement.locator("mjx-container, .katex").first).to_be_visible()
    assert notebook.locator("mjx-merror, .katex-error").count() == 0
    assert page.locator(".jp-Dialog").count() == 0  # such as one that asks for a kernel

    page.goto(lab.replace("/?", "/lab/tree/1.1-why-counting-fails.ipynb?"))
    title = page.locator("h1", has_text="counting fails")  # other tabs may be restored too
    notebook = page.locator(f"[id='{notebook.filter(has=title).get_attribute('id')}']")
    expect(notebook).to_be_visible()
    sentence = notebook.locator(".play-says")
    for _ in range(200):  # JupyterLab draws a cell only when it comes near the window
        if sentence.count():
            break
        notebook.locator(".jp-WindowedPanel-outer").evaluate(
            "box => box.scrollTop = (box.scrollTop + 600) % (box.scrollHeight - box.clientHeight)"
        )
        page.wait_for_timeout(300)
    assert sentence.count(), "The figure never started."
    notebook.locator("input[name=share]").focus()
    for share in ("88%", "86%"):
        page.keyboard.press("ArrowDown")
        expect(sentence).to_contain_text(f"The true share is {share}")

    assert "usage: mmdlib" in page.evaluate(IN_A_TERMINAL, "mmdlib --help")
