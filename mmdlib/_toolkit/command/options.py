"""The command's options. Nothing heavy is imported here, so that `--help` is instant."""

import argparse
import contextlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import mmdlib

Options = argparse.Namespace

PERIODS = ("day", "week", "month", "quarter", "year")
AUDIT_ROWS = 50
DOUBTFUL = 3  # the exit status under --fail-if-doubtful

_KINDS = ("number", "category", "boolean", "date", "duration", "time", "text", "ignore")
_FORMATS = {".csv": "csv", ".json": "json", ".html": "html", ".htm": "html"}
_NOT_TEXT = r"\.(xls[xmb]?|ods|parquet|pdf|png|svg|jpe?g|docx?|odt|pptx?|zip|gz|bz2|xz)"
_PLOTS = ".png", ".svg", ".pdf"
_UNSET: tuple[object, ...] = None, False, [], "auto"
_OF_LEARNING = "method groups sampling no_drift embed keep_copies use column"
_FILES = (
    "Files are CSV, TSV, JSON Lines, Parquet, or xlsx, xls and ods workbooks "
    "(FILE or FILE:SHEET), and may be compressed (.gz, .bz2, .xz). "
    "The name - stands for standard input."
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"give a whole number from 0 to {2**32 - 1}")
    return int(text)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def _fraction(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError("give a number between 0 and 1, such as 0.95 for 95%")


def _column(text: str) -> str:
    name, _, kind = text.rpartition("=")
    if not name or kind not in _KINDS:
        raise argparse.ArgumentTypeError(f"give NAME=KIND, where KIND is {_either(_KINDS)}")
    return text


def _encoding(text: str) -> str:
    with contextlib.suppress(LookupError):
        "a".encode(text)
        return text
    raise argparse.ArgumentTypeError(f"{text!r} is not an encoding; an example is cp1251")


def _ending(*suffixes: str) -> Any:
    def path(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"give a name that ends in {_either(suffixes)}")
        return Path(text)

    return path


def _either(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}"


def _add_shared(parser: argparse.ArgumentParser) -> None:
    """Add the options of both commands: how to read the files, group the rows and learn."""
    repeated: dict[str, Any] = {"action": "append", "default": []}
    listed: dict[str, Any] = {"action": "extend", "default": [], "nargs": "+"}

    add = parser.add_argument
    add("--label", metavar="COLUMN", help="the column that holds the class")
    meaning = "no labelled file: start from this column of guessed labels, such as a language "
    meaning += "model's; repeat it for columns of probabilities"
    add("--guesses", metavar="COLUMN", **repeated, help=meaning)
    meaning = "the labels so far: a file from mmdlib audit, filled in; may be repeated"
    add("--audit", metavar="FILE", **repeated, help=meaning)
    add("--level", type=_fraction, default=0.95, help="of the intervals (default: 0.95)")

    add = parser.add_argument_group("groups, weights and ids").add_argument
    add("--by", metavar="COLUMN", **repeated, help="take each group by itself; may be repeated")
    add("--every", choices=PERIODS, help="group the dates of a --by column by this period")
    add("--weights", metavar="COLUMN", help="count, and audit, each row by its weight")
    meaning = "each row's own name, so that its label outlasts an edit"
    add("--id", metavar="COLUMN", help=meaning)

    add = parser.add_argument_group("learning").add_argument
    add("--method", choices=["auto", "mmd", "mkl"], default="auto", help="(default: auto)")
    add("--groups", metavar="COLUMN", help="the source of each labelled row, to learn drift from")
    meaning = "how the labelled rows were chosen (default: guessed from the sizes of the classes)"
    add("--sampling", choices=["random", "designed"], help=meaning)
    add("--no-drift", action="store_true", help="assume that the classes have not changed")
    add("--embed", metavar="MODEL", help="read text through a sentence encoder: a name or folder")
    add("--keep-copies", action="store_true", help="count repeated labelled rows as separate ones")
    add("--seed", metavar="N", type=_seed, default=0, help="(default: 0)")

    add = parser.add_argument_group("columns").add_argument
    add("--use", metavar="COLUMN", **listed, help="learn from these only")
    add("--ignore", metavar="COLUMN", **listed, help="leave these out")
    meaning = f"read it as {_either(_KINDS[:-1])}; may be repeated"
    add("--column", metavar="NAME=KIND", type=_column, **repeated, help=meaning)

    add = parser.add_argument_group("where a file is ambiguous").add_argument
    add("--decimal", choices=["point", "comma"], help="the decimal mark, for numbers like 1,234")
    orders = ["day-first", "month-first", "year-first"]
    add("--dates", choices=orders, help="for dates like 01/02/2024")
    add("--encoding", metavar="NAME", type=_encoding, help="of files that are not Unicode")
    meaning = "a label such as NA that means none; may be repeated"
    add("--no-label", metavar="TEXT", **repeated, help=meaning)


def _add_estimate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to estimate").add_argument
    add("--against", metavar="GROUP", help="compare each group, or each file, with this one")
    add("--total", action="store_true", help="add the total, and say which groups differ from it")
    add("--pool", action="store_true", help="let the groups borrow from each other's audit")
    meaning = "the share in the population that the rows were sampled from"
    add("--population", action="store_true", help=meaning)

    add = parser.add_argument_group("output").add_argument
    meaning = "(default: what the name of --output ends in, or table)"
    add("--format", choices=["table", "csv", "json", "html"], help=meaning)
    add("--output", metavar="FILE", type=Path, help="write here instead; report.html is a report")
    meaning = "also save a plot: .png, .svg or .pdf"
    add("--plot", metavar="FILE", type=_ending(*_PLOTS), help=meaning)
    meaning = f"end with exit status {DOUBTFUL} if an estimate is doubtful"
    add("--fail-if-doubtful", action="store_true", help=meaning)


def _add_audit(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how many rows").add_mutually_exclusive_group().add_argument
    add("--budget", metavar="N", type=_count, help="so many in all, counting those of --audit")
    meaning = "as many as give each share of the total this half-width, such as 0.03"
    add("--within", metavar="H", type=_fraction, help=meaning)
    meaning = f"so many in each file and group (default: {AUDIT_ROWS})"
    add("--rows", "-n", metavar="N", type=_count, help=meaning)

    add = parser.add_argument_group("output").add_argument
    meaning = "a .csv or .xlsx file (default: CSV on standard output)"
    add("--output", metavar="FILE", type=_ending(".csv", ".xlsx"), help=meaning)


_OWN_OPTIONS = {"estimate": _add_estimate, "audit": _add_audit}


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="mmdlib", description="Estimate class shares in unlabelled data.")
    parser.add_argument("--version", action="version", version=f"mmdlib {mmdlib.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    usage = (
        "%(prog)s LABELLED UNLABELLED... --label COLUMN [options]\n"
        "       %(prog)s UNLABELLED... --guesses COLUMN [options]"
    )
    commands.add_parser(
        "estimate",
        help="learn from a labelled file, and estimate the shares in unlabelled files",
        description="Learn from a labelled file, and estimate the share of each class in each "
        f"unlabelled file. {_FILES} Results go to standard output and notices to standard error.",
        epilog="example: mmdlib estimate labelled.csv comments.csv --label spam --by video",
        usage=usage,
    )
    commands.add_parser(
        "audit",
        help="choose a few unlabelled rows to label, for estimates that rest on those labels",
        description="Write a fair sample of the unlabelled rows. Fill in its label column from "
        f"the top, and give it to mmdlib estimate as --audit FILE. {_FILES}",
        epilog="example: mmdlib audit labelled.csv comments.csv --label spam --budget 300",
        usage=usage,
    )
    for verb, command in commands.choices.items():
        add = command.add_argument
        add("labelled", metavar="LABELLED", help="rows whose class is known")
        meaning = "rows whose shares are wanted"
        # With nargs="*", no option could stand between the files.
        add("unlabelled", metavar="UNLABELLED", nargs="+", help=meaning).required = False
        _add_shared(command)
        _OWN_OPTIONS[verb](command)
    return parser


def parse(arguments: Sequence[str] | None) -> Options:
    """The options, checked as far as they can be without opening a file."""
    options = _parser().parse_args(arguments)
    options.by = list(dict.fromkeys(options.by))
    _settle_files(options)
    if options.command == "estimate":
        _settle_estimate(options)
    elif not (options.budget or options.within or options.rows):
        options.rows = AUDIT_ROWS
    if options.sampling and options.method != "auto":
        raise ValueError("--sampling is an option of --method auto")
    if options.every and not options.by:
        raise ValueError("--every needs a column of dates; name it with --by COLUMN")
    if options.groups and (options.no_drift or options.method != "auto"):
        raise ValueError("--groups learns the drift, so it needs --method auto and no --no-drift")
    if input_names(options).count("-") > 1:
        raise ValueError("standard input can be read only once; give - for one file at most")
    return options


def _settle_files(options: Options) -> None:
    """With `--guesses`, the first file is unlabelled too, and `labelled` becomes None."""
    if options.guesses:
        options.labelled, options.unlabelled = None, [options.labelled, *(options.unlabelled or [])]
        if options.command == "estimate" and options.label and not options.audit:
            options.audit = options.unlabelled  # they hold their own labels
        options.label = options.label or "label"
        if idle := [name for name in _OF_LEARNING.split() if getattr(options, name) not in _UNSET]:
            raise ValueError(f"with --guesses nothing is learnt; leave out {_flag(idle[0])}")
    elif not options.unlabelled:
        raise ValueError("give a labelled file and an unlabelled one; or one, and --guesses COLUMN")
    elif options.label is None:
        raise ValueError("--label is required: name the column that holds the class")


def _settle_estimate(options: Options) -> None:
    suffix = options.output.suffix.lower() if options.output else ""
    if re.fullmatch(_NOT_TEXT, suffix):
        chart = ", or use --plot for a chart" if suffix in _PLOTS else ""
        raise ValueError(
            f"{options.output}: results are text; name a .csv, .json or .html file{chart}"
        )
    options.format = options.format or _FORMATS.get(suffix, "table")
    if not options.audit and (options.pool or options.guesses):
        own = (
            "; or name a column of randomly sampled labels with --label" if options.guesses else ""
        )
        raise ValueError(
            f"{'--pool' if options.pool else '--guesses'} needs some true labels; draw rows with "
            f"mmdlib audit --budget 150, label them, and add --audit FILE{own}"
        )
    if options.pool and not options.by and len(options.unlabelled) < 2:
        raise ValueError("--pool needs groups; add --by COLUMN, or give several files")


def input_names(options: Options) -> list[str]:
    """Every file that the command reads."""
    sheets = [name for name in options.audit if name not in options.unlabelled]
    return [*filter(None, [options.labelled]), *options.unlabelled, *sheets]


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_words(verb: str, values: dict[str, Any]) -> list[str]:
    """The options of one command, as they would be typed. Those at their defaults are left out."""
    parser = _Parser()
    _add_shared(parser)
    _OWN_OPTIONS[verb](parser)
    words = []
    for name, default in vars(parser.parse_args([])).items():
        flag, value = _flag(name), values.get(name, default)
        if value == default:
            continue
        if value is True:
            words.append(flag)
            continue
        for item in map(str, value if isinstance(value, list) else [value]):
            words += [f"{flag}={item}"] if item.startswith("-") else [flag, item]
    return words
