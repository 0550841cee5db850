"""From data of which some is labelled, to a file in which all is, and one of what to review."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from tqdm import tqdm

from relnet.answering.loading import Location
from relnet.data.choices import GivenChoices, by_question, check_asked
from relnet.data.columns import ColumnNames
from relnet.data.examples import LABELLED_BY, REVIEW_FIELDS, ExactMatch, Example
from relnet.data.export import to_record
from relnet.data.fields import FieldNames, parse_fields
from relnet.data.records import RecordParser, is_blank, split_answer
from relnet.data.writing import write_records
from relnet.errors import InputError
from relnet.files.paths import data_paths
from relnet.files.whole_files import check_new, creating
from relnet.llm.batch import Batch
from relnet.llm.config import LabelConfig
from relnet.llm.prompts import Prompter, Proposal, choose_shown, in_stable_order
from relnet.llm.reading import Data, by_story, read_data
from relnet.llm.replies import Reason, Reply
from relnet.llm.tokens import Messages, estimate_tokens
from relnet.registry.choices import load_choices
from relnet.text.choices import Choices

_SUFFIXES = (".jsonl", ".csv", ".tsv")
_SHOWN_SHARE = 0.5  # Of the labelled stories, and of a prompt's tokens: the most that examples get.
_MAX_QUOTED = 1_000  # Characters of a malformed reply.


@dataclass(kw_only=True)
class Labelling:
    """What `label` did. After a dry run, only the first five and `set_aside` are known."""

    questions: int  # That had no label.
    requests: int  # That the cache lacked.
    cached: int
    estimated_tokens: int  # Of those requests' prompts.
    prompt: Messages = field(repr=False)  # The first.
    tokens: int = 0  # Of prompts and replies, as the endpoint counted them.
    labelled: int = 0
    set_aside: dict[str, int] = field(default_factory=dict)  # By reason.
    kept_back: int = 0  # Questions that people had labelled, which the model was asked too.
    agreement: float | None = None  # The share of those for which it gave their label.
    review_file: Path | None = None


def label(
    data: Location | Sequence[Location],
    out: Location,
    *,
    fields: FieldNames = None,
    columns: ColumnNames = None,
    choices: GivenChoices | None = None,
    dry_run: bool = False,
    progress: bool = False,
    **options: Any,
) -> Labelling:
    """Have a language model label the records or fields that have no label, and write them all.

    The options are those of `relnet label`, of which `llm_url` and `llm_model` are needed.
    `choices` is a mapping or a file as `train` takes it, or an archive that was trained with some.
    """
    if isinstance(options.get("classes"), list | tuple):
        options["classes"] = ",".join(options["classes"])
    config, path = LabelConfig(**options), Path(out)
    review = path.parent / f"{path.stem}-review{path.suffix}"
    if not dry_run:
        _check_ready(config, os.fspath(out), review)
    # A table with no labels may have a column of its own named "question".
    roles = "question", "answer"
    parser = RecordParser(labelled=False, columns=columns, fields=fields, record_roles=roles)
    lists = by_question(load_choices(choices, fields), parse_fields(fields))
    read = read_data(data_paths(data), parser)
    prompter, requests = _plan(read, config, parser, Choices(lists, parser.tokeniser))
    stories = [[read.examples[at] for at in own] for own in requests]
    prompts = [prompter.messages(one, config.max_prompt_tokens) for one in stories]
    fitting = [
        at for at, one in enumerate(prompts) if estimate_tokens(one) <= config.max_prompt_tokens
    ]

    def readable(at: int, reply: str) -> list[bool]:
        return [
            x.reason != Reason.MALFORMED for x in prompter.proposals(stories[fitting[at]], reply)
        ]

    batch = Batch(config, [prompts[at] for at in fitting], readable)
    unsent = [prompts[fitting[at]] for at in batch.unsent]
    done = Labelling(
        questions=len(read.examples) - len(read.labelled),
        requests=len(unsent),
        cached=len(fitting) - len(unsent),
        estimated_tokens=sum(map(estimate_tokens, unsent)),
        prompt=prompts[fitting[0]] if fitting else [],
    )
    replies = [Reply("its prompt is over --max-prompt-tokens", Reason.TOO_LONG)] * len(prompts)
    if dry_run:
        long = set(range(len(prompts))).difference(fitting)
        if count := sum(at not in read.labelled for one in long for at in requests[one]):
            done.set_aside = {Reason.TOO_LONG.value: count}
        return done
    path.parent.mkdir(parents=True, exist_ok=True)
    given = batch.replies()
    shown = tqdm(
        given, "label", len(fitting), unit=" requests", disable=not progress, mininterval=2
    )
    for at, reply in zip(fitting, list(shown), strict=True):
        replies[at] = reply
    proposals: dict[int, Proposal] = {}
    for own, asked, (text, reason, tokens) in zip(requests, stories, replies, strict=True):
        found = (
            [Proposal((), reason, text)] * len(own) if reason else prompter.proposals(asked, text)
        )
        proposals.update(zip(own, found, strict=True))
        done.tokens += tokens
    _count(done, read, proposals, ExactMatch(parser.tokeniser, unordered=True))
    _write(read, proposals, config.llm_model or "", path, review)
    done.review_file = review if done.set_aside else None
    return done


def _check_ready(config: LabelConfig, out: str, review: Path) -> None:
    if not config.has_model:
        raise InputError("give --llm-url and --llm-model, or --dry-run to send nothing")
    if "://" in out or review.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--out must be a file on disk that ends in {', '.join(_SUFFIXES)}")
    check_new(Path(out))
    check_new(review)


def _plan(
    data: Data, config: LabelConfig, parser: RecordParser, choices: Choices
) -> tuple[Prompter, list[list[int]]]:
    """Return the places of each request's questions: the unlabelled, and then those kept back."""
    examples = data.examples
    if not (wanted := [at for at in range(len(examples)) if at not in data.labelled]):
        raise InputError("every record has a label already, so there is nothing to ask")
    check_asked(choices, examples)
    trusted = [at for at in sorted(data.labelled) if not examples[at].is_model_labelled]
    classes = split_answer((config.classes or "").replace(", ", ","))
    prompter = Prompter([examples[at] for at in trusted], classes, parser, choices)
    groups = in_stable_order(examples, by_story(examples, trusted))
    count = min(config.examples, math.ceil(_SHOWN_SHARE * len(groups)))
    shown = choose_shown(examples, groups, count, int(_SHOWN_SHARE * config.max_prompt_tokens))
    prompter.show([examples[at] for at in own] for own in shown)
    kept_back = [own for own in groups if own not in shown][: config.kept_back]
    return prompter, [*by_story(examples, wanted), *kept_back]


def _count(done: Labelling, data: Data, proposals: dict[int, Proposal], metric: ExactMatch) -> None:
    reasons = Counter(one.reason for at, one in proposals.items() if at not in data.labelled)
    done.labelled = reasons.pop(None, 0)
    done.set_aside = {str(reason): count for reason, count in reasons.items()}
    agrees = [
        one.reason is None and metric.is_correct(one.answer, data.examples[at])
        for at, one in proposals.items()
        if at in data.labelled and one.reason not in (Reason.TOO_LONG, Reason.FAILED)
    ]
    done.kept_back, done.agreement = len(agrees), fmean(agrees) if agrees else None


def _write(data: Data, proposals: dict[int, Proposal], model: str, out: Path, review: Path) -> None:
    kept, doubted, notes = list[Example](), list[Example](), list[dict[str, object]]()
    for at, example in enumerate(data.examples):
        if at in data.labelled:
            kept.append(example)
            continue
        answer, reason, text = proposals[at]
        # A file of earlier proposals may be labelled again.
        own = {name: one for name, one in example.fields.items() if name not in REVIEW_FIELDS}
        if reason is None:
            own = {name: one for name, one in own.items() if not is_blank(one)}
            kept.append(replace(example, answer=answer, fields=own | {LABELLED_BY: model}))
        else:
            own.pop(LABELLED_BY, None)
            doubted.append(replace(example, fields=own))
            values = reason.value, text[:_MAX_QUOTED] or ",".join(answer), model
            notes.append(dict(zip(REVIEW_FIELDS, values, strict=True)))
    aside = [to_record(x, labelled=False, **n) for x, n in zip(doubted, notes, strict=True)]
    files = {review: (doubted, aside)} if doubted else {}
    files[out] = kept, list(map(to_record, kept))
    taken = []
    for path, (examples, records) in files.items():
        try:
            write_records(path, examples, records, opening=creating)
        except InputError as error:  # Its name was taken meanwhile. The other is still written.
            taken.append(str(error))
    if taken:
        raise InputError(". ".join(taken))
