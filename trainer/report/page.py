"""Filling in the report's page."""

from collections.abc import Sequence

import jinja2

import relnet
from trainer.report import charts
from trainer.report.assessment import Assessment, Outcome


def render_page(assessments: Sequence[Assessment], failed: Sequence[str]) -> str:
    """`failed` names the tasks that could not be scored, so that the page does not hide them."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trainer.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: "-" if share is None else f"{share:.1%}"
    environment.filters["thousands"] = "{:,}".format
    return environment.get_template("page.html").render(
        assessments=assessments,
        failed=failed,
        charts=charts,
        weighed_sentences=_weighed_sentences,
        release=relnet.__version__,
    )


def _weighed_sentences(mistake: Outcome) -> list[tuple[str, float | None]]:
    """Return the story's sentences, each with its weight if it is evidence."""
    query = mistake.example.query
    weights = {evidence.index: evidence.weight for evidence in mistake.prediction.evidence or ()}
    places = query.places or range(len(query.story))
    return [(text, weights.get(place)) for place, text in zip(places, query.story, strict=True)]
