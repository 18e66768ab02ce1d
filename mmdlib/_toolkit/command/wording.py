"""The library's messages name its Python options. The command says them in its own words."""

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


def for_the_command(message: object) -> str:
    """Return a notice or an error with each remedy in the options of the command."""
    text = str(message)
    for phrase, replacement in _FOR_THE_COMMAND.items():
        text = text.replace(phrase, replacement)
    return text
