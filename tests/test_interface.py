"""A program that follows a release's manual keeps working. `released.json` lists its names.

A break is allowed where users gain from it. Take the item out of that list, and give the upgrade
step in CHANGELOG.md. Keep no alias for it.
"""

import inspect
import json
from pathlib import Path
from pkgutil import resolve_name

import pytest
from interface import interface, parameters, public_objects
from sklearn.base import BaseEstimator

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())


@pytest.fixture(scope="module")
def today():
    """A released name also counts if it is now inherited, or a plain attribute."""
    names = (name for name in RELEASED if name.startswith("mmdlib."))
    return {name: parameters(resolve_name(name)) for name in names} | interface()


def kept(released, items):
    """Whether a released item is among today's. A required parameter may have gained a default."""
    return any(item == released or item.partition("=")[0] == released for item in items)


def test_every_released_name_parameter_default_flag_and_target_is_still_there(today):
    assert RELEASED.keys() <= today.keys()
    lost = [
        (name, i) for name, items in RELEASED.items() for i in items if not kept(i, today[name])
    ]
    assert not lost


def test_released_calls_still_bind_the_same_arguments(today):
    for name in (name for name in RELEASED if name.startswith("mmdlib")):
        positional = [p for p in RELEASED[name] if not p.startswith("*")]
        assert all(kept(p, today[name][i : i + 1]) for i, p in enumerate(positional)), name
        required = [p for p in set(today[name]) - set(RELEASED[name]) if "=" not in p]
        assert not required, f"{name} now needs {required}"


def test_no_estimator_has_more_than_two_ancestors_of_ours():
    classes = [thing for _, thing in public_objects() if inspect.isclass(thing)]
    ancestors = {
        cls.__name__: [base for base in cls.__mro__[1:] if base.__module__.startswith("mmdlib")]
        for cls in classes
        if issubclass(cls, BaseEstimator)
    }
    assert {"AutoQuantifier", "AuditQuantifier", "MKLQuantifier", "PEDR"} <= ancestors.keys()
    assert not {name: bases for name, bases in ancestors.items() if len(bases) > 2}
