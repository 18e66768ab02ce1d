"""Pipes and encodings."""

import io
import os
import sys
import tempfile
import threading
from pathlib import Path

import pytest
from exports import (
    SAVED,
    text,
    write,
)
from shop import L, U

from mmdlib._toolkit.command.files.content import STANDARD_INPUT, Content
from mmdlib._toolkit.tables.context import Context


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1251", ["Москва", "Казань", "Пермь"]),
        ("cp1250", ["Łódź", "Plzeň", "Győr"]),
        ("shift_jis", ["東京", "大阪", "札幌"]),
    ],
)
def test_encoding_names_that_of_the_files_that_are_not_unicode(run, encoding, towns):
    names = dict(zip(["Orléans", "Köln", "Leeds"], towns, strict=True))
    L.replace(names).to_csv("L.csv", index=False)
    U.replace(names).to_csv("U.csv", index=False)
    U.replace(names).to_csv("old.csv", index=False, encoding=encoding)
    found = run("L.csv", "old.csv", "--encoding", encoding)
    assert found.agrees_with(run()) and "never seen" not in found.notices


def test_western_windows_text_is_read_with_a_notice(run):
    U.to_csv("old.csv", index=False, encoding="cp1252")
    found = run("L.csv", "old.csv")
    assert found.agrees_with(run()) and "Windows-1252" in found.notices
    assert "Windows-1252" not in run().notices


@pytest.mark.parametrize("way", ["gzip", "JSON Lines", "strict xlsx", "units"])
def test_standard_input_is_read_once(run, refusal, monkeypatch, way):
    with open(write("u", SAVED[way](U))) as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert run("L.csv", "-").agrees_with(run())
        assert "only once" in refusal("L.csv", "-")


@pytest.mark.skipif(os.name != "posix", reason="Windows shows the file until the process ends")
def test_the_copy_of_standard_input_has_no_name_to_outlive_a_kill(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").resolve()))
    os.mkdir("scratch")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"price")))
    with Content(STANDARD_INPUT).open() as file:
        assert file.read() == b"price" and not os.listdir("scratch")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_read(run):
    os.mkfifo("pipe")
    threading.Thread(target=write, args=("pipe", text(U)), daemon=True).start()
    assert run("L.csv", "pipe").agrees_with(run())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_may_first_come_after_megabytes(run, encoding):
    late = U.sort_values("town", key=lambda town: town != "Leeds").assign(remark="x" * 60_000)
    assert run("L.csv", write("u", text(late).encode(encoding))).agrees_with(run())


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.filterwarnings("ignore::mmdlib.Notice")
def test_even_a_short_file_is_decoded_as_it_was_written(encoding):
    for cell in "plain", "Köln", "€5", "it’s", "ÉCOLE", "½", "<meta charset=koi8-r>é":
        content = Content(Path(write("u", f"a,b\n1,{cell}\n".encode(encoding))))
        with content.open_text(content.encoding(None, Context())) as (file, _):
            assert file.read() == f"a,b\n1,{cell}\n"
