"""An answer as the page shows it: marked in the sentences read, or the entries a rule took."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from relnet.answering.predictor import Predictor
from relnet.text.excerpt import Excerpt
from relnet.text.story import Span, Story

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
            parts = list(_parts(story, at, prediction.spans))
            weight = weights.get((story.place(at), text))
            lines.append({"number": at + 1, "parts": parts, "weight": weight})
    return {"reply": prediction.reply(), "lines": lines}


def _parts(story: Story, at: int, spans: Sequence[Span]) -> Iterator[str]:
    """Cut a sentence so that every second part is of the answer. JavaScript counts otherwise."""
    text, done = story[at].text, 0

    def in_text(offset: int) -> int:
        """A span counts any markup too, which the sentence has lost."""
        return bisect_left(range(len(text)), offset + 1, key=lambda i: story.span(at, i, i + 1).end)

    own = filter(story.span(at, 0, len(text)).holds, spans)
    for start, end in sorted((in_text(span.start), in_text(span.end)) for span in own):
        if done <= start:
            yield from (text[done:start], text[start:end])
            done = end
    yield text[done:]
