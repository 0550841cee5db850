"""Questions seen as the cells of a table, with a row for each story and a column for each field."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from relnet.data.examples import ExactMatch, Example
from relnet.data.fields import Fields

_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class FieldSurvey:
    rows: int
    filled: float  # The share of rows with an answer.
    copied: float  # The share of those answers that the story spells out.
    distinct_answers: int
    commonest_answers: list[str]


def field_names(examples: Sequence[Example], fields: Fields) -> list[str | None]:
    """Return the field that each asks for. A saved label has only its question to show that."""
    if not examples:
        return []
    tokenise = examples[0].query.tokeniser.tokenise
    names = {tokenise(question).words: name for name, question in fields.items()}
    return [names.get(example.query.question.words) for example in examples]


def whole_rows(examples: Sequence[Example], fields: Fields) -> list[list[int]]:
    """Return the places of each row's examples. A story that lacks a field makes no row."""
    seen, rows = Counter[object](), defaultdict(list)
    for at, name in enumerate(field_names(examples, fields)):
        if name is not None:
            seen[story := examples[at].query.story, name] += 1
            rows[story, seen[story, name]].append(at)
    return [row for row in rows.values() if len(row) == len(fields)]


def survey_fields(
    examples: Sequence[Example], fields: Fields, metric: ExactMatch
) -> dict[str, FieldSurvey]:
    columns: dict[str | None, list[Example]] = {name: [] for name in fields}
    for name, example in zip(field_names(examples, fields), examples, strict=True):
        columns.setdefault(name, []).append(example)
    return {name: _survey(columns[name], metric) for name in fields}


def _survey(column: Sequence[Example], metric: ExactMatch) -> FieldSurvey:
    filled = [example for example in column if example.answer]
    answers = Counter(metric.key(example.answer) for example in filled)
    spelling = {metric.key(example.answer): ",".join(example.answer) for example in filled}
    copied = sum(all(map(one.query.spells, one.answer)) for one in filled)
    return FieldSurvey(
        rows=len(column),
        filled=len(filled) / max(len(column), 1),
        copied=copied / max(len(filled), 1),
        distinct_answers=len(answers),
        commonest_answers=[spelling[key] for key, _ in answers.most_common(_SHOWN)],
    )
