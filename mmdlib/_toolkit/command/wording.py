"""The library's messages name its Python options. The command says them in its own words."""

import re

#: What a message of the library says, and what the command says in its place.
_FOR_THE_COMMAND = {
    "set drop_copies=False": "add --keep-copies",
    "set sampling='random'": "add --sampling random",
    "sampling='designed'": "--sampling designed",
    "choose_audit": "mmdlib audit",
    "(groups)": "(--groups)",
    "AutoQuantifier": "--method auto",
    "MMDQuantifier": "--method mmd",
    "Raise C. If that does not help, these": "These",
    "Raise max_rounds or tol.": "If the estimates matter, try --method auto.",
    "Try a smaller C, kernels of similar scale, or solver='sdp'.": "Try --method auto.",
}
_PHRASES = re.compile("|".join(map(re.escape, _FOR_THE_COMMAND)))


def for_the_command(message: object) -> str:
    """Return a notice or an error with each remedy in the options of the command."""
    return _PHRASES.sub(lambda phrase: _FOR_THE_COMMAND[phrase[0]], str(message))
