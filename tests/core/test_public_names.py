"""The built-in modules and the manual's examples use public names alone, and the reference describes each one."""

import ast
import dataclasses
import importlib
import re
from collections import Counter

import pytest

from audit_core.module import Evidence, Module, Option, Plan
from audit_core.record import Claim, Conclusion, Finding, Judgment
from audit_core.runtime import ROOT

REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^## `([\w.]+)`\n(.*?)(?=^## |\Z)", REFERENCE, re.DOTALL | re.MULTILINE))


def public_names(package):
    return importlib.import_module(package).__all__ if package in SECTIONS else []


def undescribed(names, text):
    return [name for name in names if not re.search(rf"`{name}[`(]", text)]


def sources():
    for path in (ROOT / "modules").rglob("*.py"):
        yield path, path.read_text("utf-8")
    for path in (ROOT / "docs").glob("*.md"):
        for example in re.findall(r"^```python\n(.*?)^```", path.read_text("utf-8"), re.DOTALL | re.MULTILINE):
            yield path, example


def test_modules_and_examples_import_only_public_names():
    imported = [
        (path.name, node.module, alias.name)
        for path, source in sources()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and not node.level and node.module.startswith("audit_core")
        for alias in node.names
    ]
    assert ("method.py", "audit_core.module", "Plan") in imported
    assert [(file, package, name) for file, package, name in imported if name not in public_names(package)] == []


@pytest.mark.parametrize("package", SECTIONS)
def test_the_reference_describes_every_public_name_under_its_package(package):
    assert undescribed(public_names(package), SECTIONS[package]) == []


@pytest.mark.parametrize("kind", [Claim, Conclusion, Evidence, Finding, Judgment, Module, Option, Plan])
def test_the_reference_describes_every_field_that_a_module_fills_in(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else kind.model_fields
    inherited = Claim.model_fields if kind is Finding else ()
    section = re.search(rf"^### `{kind.__name__}`\n(.*?)^#", REFERENCE, re.DOTALL | re.MULTILINE)[1]
    assert undescribed([name for name in fields if name not in inherited], section) == []


def test_each_public_name_has_one_home_but_the_two_that_the_library_returns():
    homes = Counter(name for package in SECTIONS for name in public_names(package))
    assert {name for name, count in homes.items() if count > 1} == {"Finding", "Record"}
