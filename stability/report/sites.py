"""What a page shows of the shifts that were observed at other sites."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from stability.report import words
from stability.report.blocks import Block, Grid, Heading, Paragraph
from stability.report.curves import under
from stability.report.words import Result

_SIZE_KEYS = {"subsample": "alpha", "kl": "kl", "chi_square": "chi_square"}


def site_marks(sites: Sequence[Result], curves: Sequence[Result]) -> list[Result]:
    """Place each site on the axes of some curves, if its size is known in their set."""
    key = _SIZE_KEYS.get(curves[0]["set"]["kind"])
    return [
        {"name": site["name"], "size": sizes[key]}
        for site in sites
        for sizes in under(site["shifts"], curves[0]["shift"])
        if key and sizes[key] is not None
    ]


def _distances(heading: str, distances: Sequence[Result]) -> Grid:
    rows = [
        [
            distance["name"],
            ("at least " if distance["is_lower_bound"] else "") + words.number(distance["estimate"], 2),
            words.number(distance["no_shift"], 2),
            words.number(distance["p_value"], 2),
        ]
        for distance in distances
    ]
    return Grid([heading, "distance", "with no shift", "p-value"], rows, text_columns=1)


def site_blocks(site: Result) -> Iterator[Block]:
    yield Heading(f"{site['name']} ({words.counted(site['n'], 'row')})")
    if site["distances"]:
        yield Paragraph(f"Compared on {words.listing(site['compared'])}.")
        yield _distances("all together", site["distances"])
    if site["columns"]:
        yield _distances("columns that moved most", site["columns"])
    if site["shifts"]:
        yield Paragraph(
            "This site's estimated size along each shift, where alpha allows for 99% of its rows:"
        )
        sizes = [
            [entry["shift"], *(words.number(entry[key], 2) for key in _SIZE_KEYS.values())]
            for entry in site["shifts"]
        ]
        yield Grid(["shift", "alpha", "KL radius", "chi-square radius"], sizes, text_columns=1)
    if site["risks"]:
        yield Paragraph("The risk to expect at this site, if it differs only in the columns of one shift:")
        risks = [[risk["model"], risk["shift"], words.with_interval(risk)] for risk in site["risks"]]
        yield Grid(["model", "shift", "risk (interval)"], risks, text_columns=2)
    if site["changes"]:
        yield Paragraph("The change in risk that this site's labels show, and where it comes from:")
        changes = [
            [
                change["model"],
                words.number(change["risk"]),
                *(words.with_interval(change[key]) for key in ("total", "covariate", "concept")),
            ]
            for change in site["changes"]
        ]
        header = ["model", "risk there", "change", "from the columns compared", "from anything else"]
        yield Grid(header, changes, text_columns=1)
