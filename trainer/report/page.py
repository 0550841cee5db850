"""Filling in the report's page."""

from collections.abc import Sequence

import jinja2

import relnet
from relnet.evaluation.scorecard import Outcome
from trainer.report import charts
from trainer.report.assessment import Assessment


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


def _weighed_sentences(mistake: Outcome) -> tuple[list[tuple[str, float | None]], list[str]]:
    """Return the sentences read, each with its weight if it is evidence, and the others."""
    query, read = mistake.excerpt.query, set(mistake.excerpt.indices)
    weights = {(e.index, e.sentence): e.weight for e in mistake.prediction.evidence or ()}
    keys = [(query.story.place(at), query.story[at].text) for at in sorted(read)]
    others = () if mistake.prediction.rule else enumerate(query.story)  # A rule reads them all.
    unread = [sentence.text for at, sentence in others if at not in read]
    return [(key[1], weights.get(key)) for key in keys], unread
