"""The manual's examples run as they are written, and its reference pages leave nothing out."""

import inspect
import os
import pkgutil
import re
import subprocess
import sysconfig
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import stability as st
from stability.audit import settings
from stability.cli import main

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```(?:\n\nThis exits with (\d))?", re.DOTALL | re.MULTILINE)
# A page that uses another's files runs after it.
SEQUELS = {DOCS / "audits.md": [DOCS / "command-line.md"]}
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
    if "```" in page.read_text("utf-8") and not any(page in sequels for sequels in SEQUELS.values())
]


def check_command(command, status=0):
    if command.startswith("make "):  # for real, it would start these tests again
        command = command.replace("make", f"make --dry-run -C '{ROOT}'", 1)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "GITHUB_STEP_SUMMARY": "step-summary.md"}
    done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)
    assert done.returncode == status, f"{command}\n{done.stderr}"


def run_examples(page):
    variables, commands = {"__name__": "example"}, []
    for language, block, status in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(block, str(page), "exec"), variables)
        elif language == "toml":
            Path("audit.toml").write_text(block, "utf-8")
        elif language == "sh":
            for command in block.replace("\\\n", "").splitlines():
                check_command(command, int(status or 0))
                commands.append(command)
        else:
            assert language == "yaml", f"Nothing runs a block of {language!r}."
            for command in re.findall(r"\brun: (.*)", block):
                if command not in commands:
                    check_command(command)


@pytest.mark.filterwarnings("ignore::stability.StabilityWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for each in [page, *SEQUELS.get(page, [])]:
        run_examples(each)
    plt.close("all")


def public_objects(member):
    if not inspect.ismodule(member):
        return [member]
    return [found for name in member.__all__ for found in public_objects(getattr(member, name))]


def test_the_api_reference_has_every_public_name():
    names = re.findall(r"^::: (\S+)", (DOCS / "api.md").read_text("utf-8"), re.MULTILINE)
    listed = [found for name in names for found in public_objects(pkgutil.resolve_name(name))]
    assert [found for found in public_objects(st) if found not in listed] == []


def test_the_manual_has_every_flag():
    written = set(re.findall(r"--[\w-]+", (DOCS / "command-line.md").read_text("utf-8")))
    flags = {parameter.opts[0] for command in main.commands.values() for parameter in command.params}
    assert {flag for flag in flags if flag.startswith("--")} <= written


def test_the_manual_has_every_key_of_an_audit_file():
    code = " ".join(re.findall(r"`(.+?)`", (DOCS / "audit-file.md").read_text("utf-8")))
    keys = {key for section in settings.Section.__subclasses__() for key in section.model_fields}
    assert keys <= set(re.findall(r"\w+", code))
