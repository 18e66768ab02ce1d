"""Open a reader's copies of the notebooks in JupyterLab: ``lab.py BUILT WORKING [OPTION ...]``."""

import hashlib
import os
import re
import sys
from pathlib import Path

import nbformat
from nbformat.sign import NotebookNotary

CONTENTS = "0.0-contents.ipynb"
NUMBER = r"(?:\d+\.\d+-|00-)?"  # a notebook's place in the book, which may change


def fingerprint(notebook: nbformat.NotebookNode) -> str:
    return hashlib.sha256(repr([cell.source for cell in notebook.cells]).encode()).hexdigest()


def reason_to_keep(copy: Path) -> str | None:
    """Why a working copy may hold the reader's work, if it may."""
    try:
        notebook = nbformat.read(copy, as_version=4)
        is_edited = notebook.metadata.get("as_built") != fingerprint(notebook)
    except Exception:  # nbformat has no one error for a damaged file
        return "it is damaged, and cannot be read"
    return "you have edited it" if is_edited else None


def unnumbered(name: str) -> str:
    return re.sub(f"^{NUMBER}", "", name)


def was_handed_out(copy: Path) -> bool:
    try:
        return "as_built" in nbformat.read(copy, as_version=4).metadata
    except Exception:
        return False


def renumber(working: Path, names: dict[str, str]) -> None:
    """Follow the book's present order, in the names of the copies and in their links.

    ``names`` maps each notebook's name without its number to its name now.
    """

    def relink(link: re.Match[bytes]) -> bytes:
        name = link[1].decode()
        return f"]({names.get(unnumbered(name), name)})".encode()

    for copy in filter(was_handed_out, sorted(working.glob("*.ipynb"))):
        if not (name := names.get(unnumbered(copy.name))):
            continue
        if name != copy.name and not (working / name).exists():
            if reason_to_keep(copy):
                print(f"Renamed {copy} to {name}, after its place in the book.")
            copy = copy.rename(working / name)
        text = copy.read_bytes()
        relinked = re.sub(rb"\]\(([\w.-]+\.ipynb)\)", relink, text)
        if relinked != text and reason_to_keep(copy):  # any other is about to be replaced
            draft = copy.with_suffix(".draft")
            draft.write_bytes(relinked)
            draft.replace(copy)


def hand_out(built: Path, working: Path) -> None:
    """Bring the working copies up to date, but never replace one that the reader has edited."""
    working.mkdir(parents=True, exist_ok=True)
    sources = sorted(built.glob("*.ipynb"))
    renumber(working, {unnumbered(source.name): source.name for source in sources})
    notary = NotebookNotary()
    for source in sources:
        copy = working / source.name
        if copy.exists() and (reason := reason_to_keep(copy)):
            print(f"Kept {copy}: {reason}. Delete it to get the book's version back.")
            continue
        notebook = nbformat.read(source, as_version=4)
        notebook.metadata.as_built = fingerprint(notebook)
        nbformat.write(notebook, copy)
        notary.sign(notebook)  # this machine made the outputs, so their scripts may run


def launch(working: str, options: list[str]) -> None:
    """Become JupyterLab, with this environment's commands on the path of its terminals."""
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    # Left to itself, JupyterLab may start a login shell, which sets the path anew.
    terminal = {"shell_command": [os.environ.get("SHELL") or "sh"]}
    ours = [f"--LabApp.default_url=/lab/tree/{CONTENTS}"]
    ours.append(f"--ServerApp.terminado_settings={terminal}")
    sys.stdout.flush()
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", working, *ours, *options])


if __name__ == "__main__":
    built, working, *options = sys.argv[1:]
    hand_out(Path(built), Path(working))
    launch(working, options)
