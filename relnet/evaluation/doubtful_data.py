"""Signs that data means something other than what relnet takes it for."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from relnet.answerer import LearntRule
from relnet.data.examples import Dataset, Example
from relnet.data.field_columns import field_names, whole_rows
from relnet.data.survey import clashes, query_words
from relnet.errors import quote
from relnet.networks.encoder.files import RECOMMENDED
from relnet.text.prose import is_prose
from relnet.text.quantities import is_ambiguous, learn_decimal_mark
from relnet.text.values import Kind, kind_of

_MIN_ALTERNATIVES = 0.5  # Of the list answers.
_MAX_EMPTY_ROWS = 0.6  # For each field. More wholly empty rows than this gives are suspect.
_MAX_LEAKED = 0.01  # Of the test questions.
_MAX_ITEMS = 10  # In a list that may be of alternatives.


def misread_lists(examples: Sequence[Example]) -> Iterator[str]:
    """Lists whose items contain one another are more likely alternatives, as SQuAD has them."""
    lists = [one for one in examples if len(one.answer) > 1 and not one.alternatives]
    nested = list(filter(_has_nested_items, lists))
    if nested and len(nested) >= _MIN_ALTERNATIVES * len(lists):
        yield (
            f"{len(nested):,} answers, such as {quote(list(nested[0].answer))} at "
            f"{nested[0].where}, are read as lists of which every item is needed; if any one "
            "item is right, name the field 'answers'"
        )


def unclear_decimals(examples: Sequence[Example]) -> Iterator[str]:
    stories = {one.query.story.log: one.query.story for one in examples}.values()
    words = {word for story in stories for sentence in story for word in sentence.words}
    numbers = (w for w in filter(is_ambiguous, words) if kind_of(w) in (Kind.NUMBER, Kind.AMOUNT))
    # A comma before three digits nearly always marks thousands, which is how it is read.
    if (unclear := sorted(w for w in numbers if "." in w)) and not learn_decimal_mark(words):
        yield (
            f"the data does not show whether {quote(unclear[0])} has decimals, so it is compared "
            "as if the point marked thousands; if it has, add a story with a number such as 9.5"
        )


def _has_nested_items(example: Example) -> bool:
    items = [f" {example.query.tokeniser.key(item)} " for item in example.answer[:_MAX_ITEMS]]
    return any(one in other and one != other for one, other in permutations(items, 2))


def unfilled_table(dataset: Dataset) -> Iterator[str]:
    """An empty cell is a label, though it may only be one that nobody has filled in."""
    examples, fields = [*dataset.train, *dataset.valid], dataset.fields
    answered = set(field_names([one for one in examples if one.answer], fields))
    if never := [quote(name) for name in fields if name not in answered]:
        yield f"no row has a value for {', '.join(never)}, so the model will never give one"
    rows = whole_rows(examples, fields)
    empty = [row for row in rows if not any(examples[at].answer for at in row)]
    if len(empty) > _MAX_EMPTY_ROWS ** len(fields) * len(rows):
        yield (
            f"{len(empty):,} of {len(rows):,} rows, such as {examples[empty[0][0]].where}, have no "
            "cell filled, which teaches that their stories give no answer; if they are only "
            "unlabelled, leave them out, or run `relnet label`"
        )


def model_labels(scored: Sequence[Example], name: str = "validation") -> Iterator[str]:
    if count := sum(example.is_model_labelled for example in scored):
        which = "only" if count == len(scored) else f"{count:,} of"
        yield (
            f"{name} has {which} a model's labels, so its accuracy shows agreement with that "
            "model; have people label ten stories or more"
        )


def leaked_tests(dataset: Dataset) -> Iterator[str]:
    """A few are chance where stories are short. More come from a test record labelled again."""
    known = set(map(query_words, (*dataset.train, *dataset.valid))) if dataset.test else ()
    leaked = [one for one in dataset.test if query_words(one) in known]
    if len(leaked) > _MAX_LEAKED * len(dataset.test):
        yield (
            f"{len(leaked):,} of {len(dataset.test):,} test questions, such as {leaked[0].where}, "
            "are also in training or validation, story and all, so test accuracy may be too high"
        )


def contradictions(dataset: Dataset) -> Iterator[str]:
    splits = {"train": dataset.train, "valid": dataset.valid, "test": dataset.test}
    if found := clashes(splits, dataset.metric):
        labels = (f"{quote(','.join(one.answer))} at {one.where}" for _, one in found[0][:2])
        more = f", and so have {len(found) - 1:,} more questions" if found[1:] else ""
        yield (
            f"{quote(found[0][0][1].query.question.text)} has different labels for one story, "
            f"{' and '.join(labels)}{more}; remove those that are wrong"
        )


def doubts_of_rules(rules: Sequence[LearntRule]) -> list[str]:
    """A written rule that misses most of its labels is likelier to be wrong than they are."""
    doubts = []
    for rule in rules:
        name, is_suspect = quote(rule.name), rule.is_written and 2 * rule.fitted < rule.labels
        doubts += [] if rule.labels else [f"the rule {name} {rule.record}"]
        for one in rule.disagreeing[: 1 if is_suspect else None]:
            label, given = f"{quote(one.label)} for {quote(one.question)}", quote(one.given)
            own = f"the label at {one.where}: it says {label}, but a rule that {rule.record} gives"
            if is_suspect:
                own = f"the rule {name}, which {rule.record}: {one.where} says {label}, and not"
            doubts.append(f"check {own} {given}")
    return doubts


def encoder_advice(examples: Sequence[Example]) -> Iterator[str]:
    if is_prose(example.query.story for example in examples):
        yield (
            "the stories look like free text, of which a model knows only the words that training "
            f"has; an encoder would probably help: --encoder {RECOMMENDED}"
        )
