"""What a reader copies runs after a plain `pip install .`, in a fresh environment elsewhere."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jupytext
import pytest
from tickets import quarter, tickets

ROOT = Path(__file__).parents[1]
UNSEEN = {"hide-cell", "hide-input", "remove-cell", "remove-input"}
OURS = "PYTHONPATH", "MMDLIB_DATA", "VIRTUAL_ENV"


def run(command, folder):
    environment = {name: value for name, value in os.environ.items() if name not in OURS}
    environment |= {"MPLBACKEND": "agg", "PYTHONUTF8": "1"}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The folder of programs of an environment with the library and its own dependencies alone."""
    home = tmp_path_factory.mktemp("environment")
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    wanted = ["--constraint", ROOT / "requirements.lock", ROOT]
    if uv := shutil.which("uv", path=Path(sys.executable).parent):  # links files from its cache
        run([uv, "venv", "--python", sys.executable, home], home)
        run([uv, "pip", "install", "--python", home, "--reinstall-package=mmdlib", *wanted], home)
    else:
        run([sys.executable, "-m", "venv", home], home)
        run([programs / "pip", "install", *wanted], home)
    yield programs
    shutil.rmtree(home)


def blocks(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def commands(text):
    lines = "".join(blocks(text, "(?:console|sh|bash)")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("mmdlib ")]


def run_chapter(name, programs, folder):
    """Run the code that a chapter shows, and then its commands. Return what they print."""
    cells = jupytext.read(ROOT / "book/7-manual" / name, fmt="py:percent").cells
    shown = [cell for cell in cells if not UNSEEN & set(cell.metadata.get("tags", []))]
    code = "\n".join(cell.source for cell in shown if cell.cell_type == "code")
    prose = "\n".join(cell.source for cell in shown if cell.cell_type == "markdown")
    (folder / "copied.py").write_text(code, encoding="utf-8")
    printed = run([programs / "python", "copied.py"], folder)
    return printed + "".join(run([programs / c[0], *c[1:]], folder) for c in commands(prose))


def test_your_own_data(programs, tmp_path):
    printed = run_chapter("your-own-data.py", programs, tmp_path)
    share = float(re.search(r"malignant +(\S+)", printed)[1])
    assert share == pytest.approx(112 / 369, abs=0.04)
    assert "judging by the labels so far" in printed
    assert "audit of 400 rows" in (tmp_path / "example-report.html").read_text(encoding="utf-8")


def test_your_own_model(programs, tmp_path):
    printed = run_chapter("your-own-model.py", programs, tmp_path)
    shares = [float(share) for share in re.findall(r"(?m)^positive +(\S+)", printed)]
    assert shares == pytest.approx([0.7] * 3, abs=0.1)


def test_the_readme(programs, tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    script = "\n".join(blocks(readme, "python"))
    assert "95% intervals" in run([programs / "python", "-c", script], tmp_path)

    # The command's files are the reader's own, so make some with the names that it uses.
    command = commands(readme)[0]
    label = command[command.index("--label") + 1]
    by = [name for flag, name in itertools.pairwise(command) if flag == "--by"]
    new = quarter()
    frames = (
        tickets([40, 40], 0).rename(columns={"kind": label}),
        new.assign(**dict.fromkeys(by, new.day)),
    )
    for frame, name in zip(frames, command[2:4], strict=True):
        save = frame.to_excel if name.endswith(".xlsx") else frame.to_csv
        save(tmp_path / name, index=False)
    printed = run([programs / command[0], *command[1:]], tmp_path)
    written = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("*.html"))
    assert "95% interval" in printed + written
