"""The names that the manual shows do not change by accident."""

import json

import pytest

from tools.checks.public_surface import PINNED, surface

TODAY = surface()


@pytest.mark.parametrize("section", TODAY)
def test_the_code_matches_the_pinned_surface(section):
    advice = (
        "If the change is intended, run `python -m tools.checks.public_surface`, and give an "
        "upgrade step in docs/changelog.md for anything that was removed or altered."
    )
    assert TODAY[section] == json.loads(PINNED.read_text())[section], advice
