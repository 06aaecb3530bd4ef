import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import stability as st
from stability.report import json_file, markdown, page, schema

FROZEN = Path(__file__).parent / "version_1" / "report.json"
SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"
HOSTILE = r"</svg><img src=x onerror=alert(1)> $\frac{$ *a* `b` [c](d) | www.a.org @e &amp; 日本"
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


class Parsed(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def frozen_page():
    return st.audit.load(FROZEN).to_html()


@pytest.fixture
def hostile():
    source = FROZEN.read_text()
    for name in ("new", "labs", "north", "ward", "male", "Sepsis model, second release", "scored.csv"):
        source = source.replace(f'"{name}"', json.dumps(f"{HOSTILE} {name}"))
    return json_file.checked({**json.loads(source), "warnings": [HOSTILE]})


def test_a_version_1_report_opens_with_the_verdict_first(frozen_page):
    sections = ["verdict", "curves", "comparison", "worst-case", "sites", "diagnostics", "assumptions"]
    assert re.findall(r'<section id="(.*?)"', frozen_page) == [*sections, "provenance"]
    assert "Failed" in re.search("<h2>(.*?)</h2>", frozen_page)[1]
    assert json.loads(FROZEN.read_text())["provenance"]["data_sha256"] in frozen_page
    assert len(frozen_page.encode()) < 10**6


def test_the_page_refers_to_nothing_outside_itself(frozen_page):
    parsed = Parsed(frozen_page)
    ids = [value for key, value in parsed.attributes if key == "id"]
    links = {value for key, value in parsed.attributes if key.endswith(("href", "src"))}
    assert len(set(ids)) == len(ids)
    assert links | set(re.findall(r"url\((.*?)\)", frozen_page)) <= {f"#{name}" for name in ids}
    assert not parsed.tags & {"script", "link", "img", "iframe"}


def test_names_stay_text_in_the_page(hostile, frozen_page):
    made = page.page(hostile)
    parsed = Parsed(made)
    assert parsed.tags <= Parsed(frozen_page).tags | {"a"}
    assert "onerror" not in dict(parsed.attributes)
    assert f"{HOSTILE} Sepsis model, second release" in parsed.texts
    assert made.count("</svg>") == frozen_page.count("</svg>")


def test_names_stay_text_in_markdown(hostile):
    parsed = Parsed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown.summary(hostile)))
    assert parsed.tags == {"h2", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert f"{HOSTILE} new" in [text.replace("\u2060", "") for text in parsed.texts]
    assert not any("@e" in text or "www.a" in text for text in parsed.texts)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda report: report.update(format_version=2), "format_version is 2"),
        (lambda report: report.update(verdict="pass"), "does not follow from those of the gates"),
        (lambda report: report["curves"][0]["low"].pop(), r"curves\[1\]: 'low' should have"),
        (lambda report: report["gates"][1].pop("limit"), r"'gates\[2\].limit' is missing"),
        (lambda report: report["curves"][0].update(set={"kind": "renyi"}), "needs a number 'order'"),
    ],
)
def test_a_damaged_report_is_refused_with_its_key(tmp_path, damage, message):
    report = json.loads(FROZEN.read_text())
    damage(report)
    (tmp_path / "report.json").write_text(json.dumps(report))
    with pytest.raises(st.InputError, match=rf"report\.json.*{message}"):
        st.audit.load(tmp_path / "report.json")


def test_the_published_schema_has_the_keys_that_are_checked():
    def keys(document):
        parts = {"Report": document, **document["$defs"]}
        return {name: (list(part["properties"]), part.get("required")) for name, part in parts.items()}

    assert keys(json.loads(SCHEMA.read_text())) == keys(schema.Report.model_json_schema())


MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const box = element => element.getBoundingClientRect(), all = query => [...page.querySelectorAll(query)];
    const cut = text => box(text).left < box(text.ownerSVGElement).left - 1;
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      verdict: box(page.querySelector(".verdict")).bottom,
      plots: all("svg").map(plot => box(plot).width),
      smallest: Math.min(...all("svg text").map(text => Math.min(box(text).width * 3, box(text).height))),
      cut: all("svg text").filter(cut).length,
    };
  }))</script>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
def test_the_page_fits_a_phone_and_a_desktop_in_a_browser(frozen_page, tmp_path):
    source = html.escape(frozen_page)
    frames = "".join(f'<iframe width={width} height=640 srcdoc="{source}"></iframe>' for width in (360, 1280))
    (tmp_path / "frames.html").write_text(f"<meta charset=utf-8>{MEASURE}{frames}", encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"  # Chromium will not start as root with its sandbox
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.run(
        [*command, (tmp_path / "frames.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    phone, desktop = json.loads(re.search("<body>(.*)</body>", shown.stdout)[1])
    for screen in (phone, desktop):
        assert screen["overflow"] == screen["cut"] == 0
        assert screen["verdict"] < 400
        assert len(screen["plots"]) == frozen_page.count("<svg")
        assert min(screen["plots"]) > 300
        assert screen["smallest"] >= 8
