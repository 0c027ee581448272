import ast
import re
from pathlib import Path

import pytest

LAYERS = ["theory_checks", "generators", "identify", "text_pipeline"]
ROOT = Path(__file__).parent.parent


def imported_packages(folder):
    nodes = [
        node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
    ]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {name.split(".")[0] for name in names}


@pytest.mark.parametrize("index", range(3))
def test_imports_point_to_lower_layers(index):
    imported = imported_packages(ROOT / LAYERS[index])
    assert "theory_checks" in imported and not imported & set(LAYERS[index + 1 :])


@pytest.mark.parametrize("folder", ["matte", "estimators", "fit"])
def test_estimators_cannot_reach_the_truth(folder):
    assert "generators" not in imported_packages(ROOT / "identify" / folder)


def test_the_architecture_page_names_code_that_exists():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    places = re.findall(r"`(\S+\.py)`: (.*) \|", page)
    assert len(places) > 10
    for path, names in places:
        source = (ROOT / path).read_text(encoding="utf-8")
        for name in re.findall(r"\w+", names):
            assert re.search(rf"(def|class) {name}\b", source), (path, name)
