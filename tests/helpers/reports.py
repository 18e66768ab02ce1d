"""Write files for the command, and read the report that it makes."""

import shlex
from pathlib import Path

import pandas as pd
from bs4 import BeautifulSoup
from tickets import tickets

from mmdlib._toolkit.command import main


def opened():
    return BeautifulSoup(Path("report.html").read_text(encoding="utf-8"), "html.parser")


def section(page, heading):
    return page.find("h2", string=heading).parent.get_text()


def commands(page):
    return [pre.get_text() for pre in page.find("h2", string="What to do next").parent("pre")]


def paste(*lines):
    """Run commands, and label what they list from its column "answer". Return the new report."""
    Path("report.html").unlink(missing_ok=True)
    for line in lines:
        _, *words = shlex.split(line)
        assert main(words) == 0
        if words[0] == "audit":
            sheet = pd.read_excel(words[-1], engine="calamine")
            sheet.assign(kind=sheet.answer).to_excel(words[-1], index=False)
    return opened()


def save(*parts, name="new.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    pd.concat(parts).rename(columns={"kind": "answer"}).to_csv(name, index=False)


def shops(*spam, rows=100):
    return [tickets([rows - n, n], k, shop="abcdefghijklmnopqr"[k]) for k, n in enumerate(spam)]
