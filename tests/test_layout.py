"""The rules of docs/architecture.md that the import contracts cannot express."""

import ast
import re
import subprocess
import sys
import tomllib
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

import lyaviz

SOURCES = {path: path.read_text("utf-8") for path in Path(lyaviz.__file__).parent.rglob("*.py")}


def test_no_two_classes_share_a_name():
    nodes = [node for source in SOURCES.values() for node in ast.parse(source).body]
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_nothing_compares_the_name_of_a_scenario():
    comparisons = [
        ast.unparse(node)
        for source in SOURCES.values()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Compare)
    ]
    assert [text for text in comparisons if re.search("'(survey|paper-te?\\w+)'", text)] == []


@pytest.mark.parametrize("package", ["lyaviz", "lyaviz.plot", "lyaviz.ui", "lyaviz.networks"])
def test_every_name_in_a_stub_loads(package):
    module = import_module(package)
    assert all(getattr(module, name) is not None for name in module.__all__)
    assert not hasattr(module, "reconstrct")


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("lyaviz.distribution.ForestProblem, lyaviz.networks.Settings()", "torch panel"),
        ("lyaviz.io.prepare(lyaviz.mocks.quasar.simulate_quasar().raw)", "pandas panel"),
        ("[lyaviz.ui.Lessons(n).__panel__() for n in (1, 2, 3)]", "torch lyaviz.networks.training"),
        ("lyaviz.ui.Explorer().__panel__()", "lyaviz.networks.training astropy"),
    ],
    ids=["settings", "preparation", "lessons", "explorer"],
)
def test_only_what_is_needed_is_imported(code, absent):
    script = f"import sys, lyaviz.mocks.quasar\n{code}\nprint(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "lyaviz.records" in loaded and not set(absent.split()) & set(loaded)


def test_the_conda_environment_has_every_dependency_with_the_same_bounds():
    root = Path(__file__).parents[1]
    wanted = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    listed = (root / "environment.yml").read_text("utf-8")
    listed = listed.replace("-base", "").replace("pytorch-cpu", "torch").split()
    assert set(wanted) <= set(listed)
