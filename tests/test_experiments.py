"""The studies are too long to run here, but none may refer to a name that has moved."""

import importlib
import pkgutil
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_command_of_the_figures_loads(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    manual = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("figures.md", "development.md"))
    names = [f"experiments.{module.name}" for module in pkgutil.iter_modules([str(ROOT / "experiments")])]
    commands = [name for name in names if hasattr(importlib.import_module(name), "main")]
    assert len(commands) > 20
    assert [name for name in commands if name not in manual] == []
