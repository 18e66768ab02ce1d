"""Texts as the vectors of a pretrained sentence encoder, from a model hub or a folder."""

import functools
import os
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from mmdlib._arrays import Array
from mmdlib._toolkit.tables.context import Context
from mmdlib._toolkit.tables.names import spelt

_MANY = 256  # texts, which are worth a progress bar
_REMEMBERED = 50_000  # texts, so that refits on folds of the labelled rows embed nothing again
_PROBE = "The same model gives this sentence the same vector."
_LOCK = threading.Lock()  # a tokeniser serves one thread at a time


class Sentences:
    """One unit vector for each text, and zeros for a missing one.

    Only the model's name is pickled. Each process loads the model for itself, once.
    """

    def __init__(self, model: Any) -> None:
        if not isinstance(model, str | os.PathLike) or not str(model).strip():
            raise ValueError(
                "embed must be a sentence encoder's name on the Hugging Face hub, or its folder, "
                f"such as 'sentence-transformers/all-MiniLM-L6-v2'; got {model!r:.60}"
            )
        folder = Path(model).expanduser()
        self._model = str(folder.resolve()) if folder.is_dir() else str(model)
        self._probe = self._vectors([_PROBE])[0]
        self.names = [f"embedding {j}" for j in range(len(self._probe))]

    def transform(self, column: pd.Series, context: Context) -> Array:
        codes, texts = pd.factorize(column.map(spelt, na_action="ignore"))
        vectors = self._vectors([_PROBE, *texts])
        if len(vectors[0]) != len(self._probe) or vectors[0] @ self._probe < 0.999:
            raise ValueError(f"the sentence encoder {self._model!r} has changed; fit again")
        vectors[0] = 0  # the row that a missing text, whose code is -1, picks
        return vectors[codes + 1]

    def _vectors(self, texts: list[str]) -> Array:
        with _LOCK:
            model, known = _load(self._model, _last_saved(self._model))
            if len(known) > _REMEMBERED:
                known.clear()
            if new := [text for text in dict.fromkeys(texts) if text not in known]:
                found = model.encode(
                    new, show_progress_bar=len(new) > _MANY and sys.stderr.isatty()
                )
                # The model's own normalising may be in bfloat16, which is good to two digits.
                known.update(zip(new, normalize(found.astype(np.float32)), strict=True))
            return np.array([known[text] for text in texts], dtype=float)


def _last_saved(model: str) -> float:
    """When a model's folder was last written to, or 0 for a name on the hub."""
    files = Path(model).glob("*") if os.path.isdir(model) else []
    return max((file.lstat().st_mtime for file in files), default=0.0)


@functools.lru_cache(maxsize=2)
def _load(model: str, last_saved: float) -> tuple[Any, dict[str, Array]]:
    """The model, and a place for the vectors of the texts that it has met."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ValueError(
            "a sentence encoder needs the package sentence-transformers, which comes with "
            f"mmdlib's extra 'embed'; run: pip install sentence-transformers ({error})"
        ) from error
    try:
        return SentenceTransformer(model), {}
    except Exception as error:  # the hub, its HTTP client and each file format have their own
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(
            f"the sentence encoder {model!r} could not be loaded; check its name and the "
            f"connection, or give a folder that holds it ({cause})"
        ) from error
