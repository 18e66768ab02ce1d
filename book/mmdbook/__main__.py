"""Run the book's studies and benchmarks, or check their stored tables against today's code."""

import argparse
import ast
import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from mmdbook import runner, studies, verify
from mmdbook.runner import Choice, Study

EXAMPLES = """examples:
  python -m mmdbook verify
  python -m mmdbook verify sources --dataset storms --seed 3
  python -m mmdbook run coverage --ours --method MMD-MKL
  python -m mmdbook run bench_fit"""
_NO_JOB = "No job has that data set, method and seed. The stored table lists those that there are."


class UnknownChoice(Exception):
    """The arguments name something that is not there."""


def main(arguments: list[str] | None = None) -> int:
    """Return the exit status: 1 if a stored table differs."""
    parser = _parser()
    given = parser.parse_args(arguments)
    if given.action == "list":
        for name, module in (studies.STUDIES | studies.benchmarks()).items():
            print(f"{name:<23}{_summary(module)}")
        return 0
    try:
        return _run(given) if given.action == "run" else _verify(given)
    except UnknownChoice as error:
        parser.error(str(error))


def _summary(module: str) -> str:
    """The first line of a module's docstring. Importing it might need a rival's package."""
    source = Path(find_spec(module).origin).read_bytes()
    return ast.get_docstring(ast.parse(source)).splitlines()[0]


def _parser() -> argparse.ArgumentParser:
    layout = {"epilog": EXAMPLES, "formatter_class": argparse.RawDescriptionHelpFormatter}
    parser = argparse.ArgumentParser("python -m mmdbook", description=__doc__, **layout)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="name and describe the studies and benchmarks")
    run = actions.add_parser(
        "run", help="compute rows and store them; a killed run resumes", **layout
    )
    check = actions.add_parser(
        "verify", help="recompute a sample of our own rows, and write nothing", **layout
    )

    names, verified = ", ".join(studies.STUDIES), ", ".join(studies.VERIFIED)
    groups = "`studies` is all of these but paper, and `bench` all the benchmarks"
    run.add_argument(
        "names", nargs="+", type=str.lower, metavar="NAME", help=f"{names}; a benchmark; {groups}"
    )
    check.add_argument(
        "names", nargs="*", type=str.lower, metavar="NAME", help=f"{verified}; all by default"
    )
    for action in (run, check):
        many = {"action": "extend", "default": []}
        action.add_argument("--dataset", type=_words, help="only these, with commas", **many)
        action.add_argument("--method", type=_words, help="only these methods or families", **many)
        action.add_argument("--seed", type=seeds, help="only these seeds", **many)
        action.add_argument("--workers", type=int, default=-1, help="by default, one to a core")
    run.add_argument("--ours", action="store_true", help="keep the rivals' stored rows")
    run.add_argument("--scheduler", default="", help="the address of a Dask scheduler")
    check.add_argument(
        "--all",
        action="store_true",
        help="all our rows, and not the sample. --dataset, --method and --seed choose among all",
    )
    return parser


def _words(text: str) -> list[str]:
    """Split at commas. A comma and a space are part of a name, as in "Auto, drift=False"."""
    return [word for word in re.split(r",(?! )", text) if word]


def seeds(text: str) -> list[int]:
    """Whole numbers with commas between them."""
    return [int(word) for word in text.split(",") if word]


def _run(given: argparse.Namespace) -> int:
    benchmarks = studies.benchmarks()
    groups = {"studies": [name for name in studies.STUDIES if name != "paper"], "bench": benchmarks}
    _check("study", given.names, [*studies.STUDIES, *benchmarks, *groups])
    names = dict.fromkeys(name for word in given.names for name in groups.get(word, [word]))
    choice = Choice(
        given.dataset, given.method, given.seed, given.ours, given.scheduler, given.workers
    )
    if names.keys() & benchmarks and (given.dataset or given.method or given.seed or given.ours):
        raise UnknownChoice("A benchmark runs whole, so that its times can be compared.")
    chosen = [studies.load(name) for name in names if name not in benchmarks]
    _check_choice(chosen, choice)
    ran = False
    for name in names:
        print(f"== {name}", flush=True)
        if name in benchmarks:
            studies.run_benchmark(name)
            ran = True
        else:
            ran |= studies.run(studies.load(name), choice)
    if not ran:
        raise UnknownChoice(_NO_JOB)
    return 0


def _verify(given: argparse.Namespace) -> int:
    _check("study", given.names, list(studies.VERIFIED))
    chosen = [studies.load(name) for name in dict.fromkeys(given.names or studies.VERIFIED)]
    choice = Choice(given.dataset, given.method, given.seed, workers=given.workers)
    _check_choice(chosen, choice)
    outcomes = []
    for verdict in verify.verify(chosen, choice, given.all):
        print(verdict, flush=True)
        outcomes.append(verdict.outcome)
    if not outcomes:
        raise UnknownChoice(_NO_JOB)
    if verify.DIFFERS in outcomes:
        print("If the change was meant, store the new rows: python -m mmdbook run NAME --ours")
        return 1
    return 0


def _check_choice(chosen: list[Study], choice: Choice) -> None:
    """Refuse a misspelt data set or method before any work is done."""
    _check("data set", choice.datasets, [name for study in chosen for name in study.datasets])
    if choice.methods and not any(study.rerun for study in chosen):
        methods = [
            job.key[study.method]
            for study in chosen
            for name in filter(runner.is_at_hand, studies.chosen_datasets(study, choice))
            for job in study.plan(name)
            if study.method in job.key
        ]
        _check("method", choice.methods, methods)


def _check(what: str, names: Sequence[str], known: list[str]) -> None:
    for name in names:
        if name.lower() not in map(str.lower, known):
            choices = "; ".join(dict.fromkeys(known)) or "none here"
            raise UnknownChoice(f"There is no {what} {name!r}. The choices: {choices}.")


if __name__ == "__main__":
    sys.exit(main())
