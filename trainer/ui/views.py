"""An answer as the page shows it: marked in the sentences that were read."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from relnet.answering.predictor import Predictor
from relnet.text.excerpt import Excerpt
from relnet.text.story import Span

_TOP_K = 4
_LEAST_WEIGHT = 0.02  # A reply always lists three sentences, even if one is all that counts.


def answer_view(predictor: Predictor, excerpt: Excerpt) -> dict[str, Any]:
    """Unread sentences are only counted, so its size does not grow with the story."""
    (prediction,) = predictor.answer_excerpts([excerpt], _TOP_K, explain=True)
    evidence = (one for one in prediction.evidence or () if one.weight >= _LEAST_WEIGHT)
    weights = {(one.index, one.sentence): one.weight for one in evidence}
    story, lines = excerpt.query.story, list[dict[str, Any]]()
    for before, at in pairwise([-1, *excerpt.indices, len(story)]):
        if unread := at - before - 1:
            lines.append({"unread": unread})
        if at < len(story):
            text = story[at].text
            whole = story.span(at, 0, len(text))
            parts = list(_parts(text, whole, prediction.spans))
            weight = weights.get((whole.index, text))
            lines.append({"number": at + 1, "parts": parts, "weight": weight})
    return {"reply": prediction.reply(), "lines": lines}


def _parts(text: str, whole: Span, spans: Sequence[Span]) -> Iterator[str]:
    """Cut a sentence so that every second part is of the answer. JavaScript counts otherwise."""
    done = 0
    for span in sorted(spans, key=lambda span: span.start):
        start, end = span.start - whole.start, span.end - whole.start
        if span.index == whole.index and done <= start < len(text):
            yield from (text[done:start], text[start:end])
            done = end
    yield text[done:]
