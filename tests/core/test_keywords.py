"""The library's keywords, the command line's flags and the settings name the same things."""

import inspect
import re

import pytest

import audit_core
from audit_core import api
from audit_core.cli import commands
from audit_core.record import Settings
from audit_core.run.registry import modules

ONLY_IN_PYTHON = {"on_progress"}
ONLY_FLAGS = {"as_json", "push", "private", "fail_on", "fail_on_claim", "job", "yes"}
both = pytest.mark.parametrize("name", ["audit", "compare"])


def keywords(function):
    """Its named parameters after the base and the target."""
    parameters = list(inspect.signature(function).parameters.values())[2:]
    return {each.name for each in parameters if each.kind is not each.VAR_KEYWORD}


@both
def test_each_flag_is_a_keyword_and_each_keyword_a_flag(name):
    assert keywords(getattr(api, name)) - ONLY_IN_PYTHON == keywords(getattr(commands, name)) - ONLY_FLAGS


def test_each_setting_and_each_built_in_option_is_a_keyword():
    options = {option.name for module in modules().values() for option in module.options}
    about_the_run = {"out", "overwrite", "on_progress", "base_column", "target_column"}
    named = keywords(api.audit) | keywords(api.compare)
    assert named - about_the_run == (Settings.model_fields.keys() - {"options"}) | options


@both
def test_the_docstring_describes_every_parameter_in_order(name):
    function = getattr(api, name)
    arguments = inspect.getdoc(function).partition("Args:")[2].partition("Raises:")[0]
    assert re.findall(r"(?m)^    \**(\w+): \S", arguments) == list(inspect.signature(function).parameters)


def test_keywords_reach_the_settings_and_the_preset_fills_in_the_rest(monkeypatch):
    monkeypatch.setattr(api, "_run", lambda request, on_progress: request.settings)
    settings = audit_core.audit("a", "b", preset="full", seed=3, search=False, claim="boasts", checks=["a", "b"])
    assert (settings.seed, settings.search, settings.samples) == (3, False, 2)
    assert settings.options == {"claim": ("boasts",), "checks": "a,b"}


@both
def test_a_misspelt_keyword_gets_a_suggestion(name):
    with pytest.raises(audit_core.InputError, match="did you mean max_prompts"):
        getattr(api, name)("a", "b", max_promts=3)
