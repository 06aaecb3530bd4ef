"""Redraw the two pictures that are no study's: the demo's curve, and the report of the audit guide.

python -m experiments.pictures

The report is drawn by Chromium.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from experiments.study import FIGURES


def first_block(language: str) -> str:
    guide = (FIGURES.parent / "audits.md").read_text("utf-8")
    return str(re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL)[0])


def main() -> None:
    subprocess.run([sys.executable, "-m", "stability", "demo", "--out", FIGURES / "demo.png"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "audit.toml").write_text(first_block("toml"), "utf-8")
        script = first_block("python") + "st.audit.run('audit.toml', out='.')"
        subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
        # The page is our own, and the sandbox does not start for a container's root user.
        browser = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
        browser += ["--hide-scrollbars", "--window-size=1020,1040"]
        page = Path(folder, "report.html").as_uri()
        subprocess.run([*browser, f"--screenshot={FIGURES / 'report.png'}", page], check=True)


if __name__ == "__main__":
    main()
