"""The folded cells that visible code needs are found, so that their labels can say so."""

import runpy
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell

FOLDS = runpy.run_path(str(Path(__file__).parents[2] / "book/_ext/folds.py"))


def cells(*sources):
    """A source that starts with "#" is folded."""
    return [
        new_code_cell(source, metadata={"tags": ["hide-input"] if source[0] == "#" else []})
        for source in sources
    ]


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["#\na = b = 1", "a"], {0: ["a"]}),
        (["#\nimport os\ndef f(): ...", "def g(): return f(os)"], {0: ["f", "os"]}),
        (["#\na = 1", "#\na = 2", "a"], {1: ["a"]}),
        (["#\na = 1", "#\nb = a", "b"], {0: ["a"], 1: ["b"]}),
        (["#\na = 1", "a += 1"], {0: ["a"]}),
        (["#\na = 1", "a = a + 1"], {0: ["a"]}),
        (["#\na = 1", "#\nprint(a)"], {}),
        (["#\na = 1", "a = 2\na"], {}),
        (["#\na = 1", "for a in []: print(a)"], {}),
        (["#\na = 1", "b = [a for a in []]\ndef f(a): return a"], {}),
        (["#\na = 1", "b = [a for a in []]", "a"], {0: ["a"]}),
    ],
)
def test_a_fold_supplies_the_names_that_visible_code_takes_from_it(sources, expected):
    assert FOLDS["supplied_by_folds"](cells(*sources)) == expected


def test_a_label_names_them_unless_the_fold_holds_the_imports():
    labels = FOLDS["labels"](cells("#\nimport os\nsetup()", "#\na = b = os", "a + b"))
    assert "the imports" in labels[0]
    assert "defines a, b " in labels[1]
