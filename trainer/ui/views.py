"""A record as the page shows it: its labels, and each model's answer marked in the story."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from relnet.answering.prediction import Prediction
from relnet.answering.predictor import Predictor
from relnet.data.examples import LABELLED_BY, REVIEW_FIELDS, Answer, Example, TableAnswer, flattened
from relnet.doubts import MEANINGS, SURE, Doubt
from relnet.rules.evidence import MAX_EVIDENCE
from relnet.text.query import Query
from relnet.text.story import Span, Story
from relnet.text.tokeniser import Tokeniser
from trainer.ui.cells import as_cell
from trainer.ui.labels import key_of
from trainer.ui.requests import Json

_TOP_K = 4
_LEAST_WEIGHT = 0.02  # A reply always lists three sentences, even if one is all that counts.
_SHOWN_WHOLE = 60  # Sentences.
_LINE_END = re.compile(r"\r\n?|\n")

Marks = Sequence[tuple[int, int]]  # Offsets in a sentence.


def record_view(
    index: int,
    example: Example,
    models: Sequence[Predictor],
    saved: Sequence[Answer],
    *,
    is_labelled: bool = False,
    is_scored: bool = False,
) -> Json:
    """A scored record's answers are marked by the last model's rule, and by any saved label."""
    views = [answer_view(model, example.query) for model in models]
    if is_scored:
        truth = replace(example, answer=saved[0], alternatives=(*saved[1:],)) if saved else example
        for view in views:
            is_right = models[-1].metric.is_correct(_given(view["reply"]), truth)
            view["is_right"] = is_right and "taught" not in view["reply"]
    reason, proposed, proposer = (example.fields.get(name) for name in REVIEW_FIELDS)
    return {
        "index": index,
        "key": key_of(example),
        "question": example.query.question.text,
        "place": example.file and f"{Path(example.file).name}:{example.line}",
        "log": _log_name(example),
        "label": list(map(as_cell, example.answers)) if is_labelled else [],
        "labelled_by": example.fields.get(LABELLED_BY) if is_labelled else None,
        "set_aside": {"reason": reason, "text": proposed, "by": proposer} if proposer else None,
        "saved_cells": list(map(as_cell, saved)),
        "saved_items": list(map(flattened, saved)),
        "answers": views,
    }


def answer_view(predictor: Predictor, query: Query) -> Json:
    """Of a long story, it has only the sentences that were read, or that a rule's answer is in."""
    query = predictor.parser().again(query)
    story, excerpt = query.story, predictor.answerer.excerpt(query)
    (prediction,) = predictor.answer_excerpts([excerpt], _TOP_K, explain=True)
    evidence = (one for one in prediction.evidence or () if one.weight >= _LEAST_WEIGHT)
    by_text = {(one.index, one.sentence): one.weight for one in evidence}
    read = sorted({_find(story, _extent(excerpt.query.story, at)) for at in excerpt.indices})
    is_long = len(story) > _SHOWN_WHOLE or (prediction.matches or 0) > MAX_EVIDENCE
    shown = read if is_long else range(len(story))
    weights = {at: by_text.get((story.place(at), story[at].text)) for at in shown}
    marks = {at: list(_copied(story, at, prediction.spans)) for at in shown}
    for at, mark in _named(story, weights, prediction, query.tokeniser):
        marks[at].append(mark)
    if is_long and prediction.method == "rule":
        shown = [at for at in shown if marks[at]]
    lines = [
        _line_view(story, at, marks[at]) | {"weight": weights[at], "is_read": at in read}
        for at in shown
    ]
    reply = prediction.reply()
    return {
        "reply": reply,
        "cell": as_cell(_given(reply)),
        "is_sure": prediction.score >= SURE,
        "doubts": [MEANINGS[Doubt(one)] for one in prediction.doubts],
        "lines": lines,
        "is_long": is_long,
        "line_count": _line_number(story, len(story) - 1),
    }


def _log_name(example: Example) -> str:
    """A record that `pick` wrote names a copy, and remembers the original."""
    return str(example.fields.get("original_context_file") or example.context_file)


def _given(reply: Mapping[str, Any]) -> Answer:
    items, table = tuple(reply["items"]), reply.get("table")
    return TableAnswer.of(items, table["columns"], table["rows"]) if table else items


def _line_view(story: Story, at: int, marks: Marks) -> Json:
    """Every second part is of the answer. The text is cut here, as JavaScript counts otherwise."""
    text, parts, done = story[at].text, list[str](), 0
    for start, end in sorted(marks):
        if done <= start:
            parts += text[done:start], text[start:end]
            done = end
    return {"number": _line_number(story, at), "parts": [*parts, text[done:]]}


def _line_number(story: Story, at: int) -> int:
    """Return the line on which a sentence starts. Each item of a list starts a new one."""
    notes, key = story.log.indexes, (_line_number, len(story))
    if key not in notes:
        line_starts = array("q", (found.end() for found in _LINE_END.finditer(story.text)))
        lengths = (len(part) + 1 for part in story.parts)
        notes[key] = line_starts, array("q", accumulate(lengths, initial=0))
    (line_starts, item_starts), span = notes[key], story.span(at, 0, 1)
    return bisect_right(line_starts, span.start + item_starts[span.index * story.is_list]) + 1


def _extent(story: Story, at: int) -> tuple[int, int, int]:
    span = story.span(at, 0, len(story[at].text))
    return span.index, span.start, span.end


def _find(story: Story, extent: tuple[int, int, int]) -> int:
    """Return a sentence's place as the user gave it. A model may drop some, or reorder them."""
    return bisect_left(range(len(story)), extent, key=lambda at: _extent(story, at))


def _copied(story: Story, at: int, spans: Sequence[Span]) -> Iterator[tuple[int, int]]:
    length = len(story[at].text)

    def in_text(offset: int) -> int:
        """A span counts any markup too, which the sentence has lost."""
        return bisect_left(range(length), offset + 1, key=lambda i: story.span(at, i, i + 1).end)

    own = filter(story.span(at, 0, length).holds, spans)
    return ((in_text(span.start), in_text(span.end)) for span in own)


def _named(
    story: Story, weights: Mapping[int, float | None], given: Prediction, tokeniser: Tokeniser
) -> Iterator[tuple[int, tuple[int, int]]]:
    """A class or a sum has no span, so find its words in the weightiest sentence that has them."""
    if given.spans or (given.matches is not None and (given.matches != 1 or given.answer == "1")):
        # A rule's figure is in the story only by chance, unless it is that of one entry.
        return
    ranked = sorted(weights, key=lambda at: (weights[at] or 0, at), reverse=True)
    for words in (tokeniser.tokenise(item).words for item in given.items):
        for at in ranked:
            if mark := story[at].find(words):
                yield at, mark
                break
