"""Where the built book is, and which pages it should have."""

import os
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
SITE = Path(os.environ["MMDLIB_SITE"]).resolve()
BUILD = SITE.parents[1]
TOC = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
OUTLINE = [TOC["root"], *(page["file"] for part in TOC["parts"] for page in part["chapters"])]
CHAPTERS = [page for page in OUTLINE if (ROOT / f"{page}.py").is_file()]


def executed(page):
    return BUILD / "executed" / f"{Path(page).name}.ipynb"


def download(page):
    """A chapter's notebook, as its page offers it."""
    (path,) = (SITE / "_sources").glob(f"**/*.[0-9]-{Path(page).name}.ipynb")
    return path
