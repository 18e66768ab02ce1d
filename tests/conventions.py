"""The part of `make lint` that checks the library's size, and every public docstring."""

import inspect
import subprocess
import sys
import tokenize
from dataclasses import fields, is_dataclass

from interface import ROOT, public_objects
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

#: Whatever else the package holds is the small library.
ABOVE = {"__main__", "_toolkit", "baselines", "datasets", "discrepancy"}
MAX_LINES = 4200
#: Names, operators and numbers. Long names, comments, strings and blank lines cost nothing.
MAX_TOOLKIT_TOKENS = 115_678
NOT_LOADED = {"mmdlib._toolkit", "pandas", "sklearn"}
#: numpydoc's checks of the summary, of the sections, and of Parameters, Returns and Yields.
CHECKS = {"GL06", "GL07", "GL08", "SS01", "PR01", "PR02", "PR10", "RT01", "YD01"}


def small_library():
    """The number of lines of each module."""
    lines = {}
    for file in sorted(ROOT.glob("mmdlib/**/*.py")):
        parts = file.relative_to(ROOT).with_suffix("").parts
        if parts[1] not in ABOVE:
            module = ".".join(parts).removesuffix(".__init__")
            lines[module] = len(file.read_text(encoding="utf-8").splitlines())
    return lines


def small_library_faults():
    lines = small_library()
    print(f"The small library has {sum(lines.values()):,} lines in {len(lines)} files.")
    if sum(lines.values()) > MAX_LINES:
        yield f"The small library may have at most {MAX_LINES:,} lines."

    code = f"import sys, {', '.join(lines)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    for name in sorted(NOT_LOADED.intersection(loaded)):
        yield f"Importing the small library loads {name}."

    page = (ROOT / "book/7-manual/api.md").read_text(encoding="utf-8")
    for module in lines:
        if f"<{module}>" not in page:
            yield f"book/7-manual/api.md has no link to the source of {module}."


def toolkit_faults():
    counted, tokens = (tokenize.NAME, tokenize.OP, tokenize.NUMBER), 0
    for path in ROOT.glob("mmdlib/_toolkit/**/*.py"):
        with path.open("rb") as file:
            tokens += sum(token.type in counted for token in tokenize.tokenize(file.readline))
    print(f"The toolkit has {tokens:,} tokens.")
    if tokens > MAX_TOOLKIT_TOKENS:
        yield f"The toolkit may have at most {MAX_TOOLKIT_TOKENS:,} tokens: replace a rule."


def docstring_faults():
    for name, thing in {id(thing): (name, thing) for name, thing in public_objects()}.values():
        doc, checks = inspect.getdoc(thing), CHECKS
        if doc and not thing.__doc__:  # an override, under its parent's docstring
            continue
        if is_dataclass(thing) and (attributes := NumpyDocString(doc)["Attributes"]):
            checks = CHECKS - {"PR01"}  # users read a result, and do not construct it
            listed = {each for entry in attributes for each in entry.name.split(", ")}
            for field in fields(thing):
                if field.name not in listed and not field.name.startswith("_"):
                    yield f"{name}: Attributes lacks {field.name}"
        for code, message in validate(name)["errors"]:
            if code in checks:
                yield f"{name}: {code} {message}"


if __name__ == "__main__":
    sys.exit("\n".join([*small_library_faults(), *toolkit_faults(), *docstring_faults()]) or None)
