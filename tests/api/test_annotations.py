"""Public signatures say what comes back, and list the options that are accepted."""

import inspect
from typing import get_args

import pytest

import fitline as fl
from fitline.analysis.covariance.sandwich import KINDS
from fitline.analysis.plots.diagnostics import ON_REQUEST, USUAL
from fitline.api import types
from fitline.fit.kinds.gam import fit as gam
from fitline.fit.kinds.glm import fit as glm
from fitline.fit.kinds.glmer import fit as glmer
from fitline.inference.families import FAMILIES


def public_callables():
    for name in fl.__all__:
        value = getattr(fl, name)
        if not inspect.isclass(value):
            yield pytest.param(value, id=name)
            continue
        for attribute, member in inspect.getmembers(value):
            function = member.fget if isinstance(member, property) else member
            is_public = not attribute.startswith("_") or attribute in ("__getitem__", "__array__")
            if is_public and inspect.isfunction(function) and function.__module__.startswith("fitline"):
                yield pytest.param(function, id=f"{name}.{attribute}")


@pytest.mark.parametrize("function", list(public_callables()))
def test_return_type_is_given_and_is_not_any(function):
    returned = inspect.get_annotations(function).get("return", "Any")
    assert not {"Any", "typing.Any"} & set(str(returned).split(" | "))


@pytest.mark.parametrize(
    ("option", "accepted"),
    [
        (types.Family, set(glm.FAMILIES)),
        (types.MixedFamily, set(glmer.FAMILIES)),
        (types.AdditiveFamily, set(gam.FAMILIES)),
        (types.Link, {link for family in FAMILIES.values() for link in family.links}),
        (types.ErrorKind, set(KINDS)),
        (types.DiagnosticPlot, {*USUAL, *ON_REQUEST}),
    ],
)
def test_literals_list_what_is_accepted(option, accepted):
    assert set(get_args(option.__value__)) == accepted
