"""`relnet predict`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import relnet
from relnet.answering.prediction import Prediction
from relnet.data.examples import Example
from relnet.data.formats import parse_records, read_records
from relnet.data.records import Fault, RecordParser, check_context, gather
from relnet.doubts import MEANINGS, Doubt
from relnet.errors import InputError, LimitError
from relnet.files.parts import WITH_ROTATED, log_files
from relnet.files.paths import data_path
from relnet.files.text import read_text, text_of
from relnet.logs.config import LogConfig
from relnet.registry.store import DEFAULT_STORE
from relnet.text.excerpt import Excerpt
from relnet.text.tokeniser import single_spaced
from trainer.commands.options import ColumnsOption, JsonOption, StoreOption, VersionOption
from trainer.output import log, printable


def _log_option(name: str) -> Any:
    return typer.Option(envvar=f"RELNET_{name.upper()}", help=LogConfig.flags()[name].help)


def predict(
    task: Annotated[str, typer.Option(envvar="RELNET_TASK", help="The task whose model answers.")],
    context: Annotated[str | None, typer.Option(help="The story.")] = None,
    context_file: Annotated[
        str | None,
        typer.Option(help="A text file with the story instead, a log's folder, or - for stdin."),
    ] = None,
    question: Annotated[str | None, typer.Option(help="A question about it.")] = None,
    # Not RELNET_DATA, which names training data.
    data: Annotated[
        list[str] | None,
        typer.Option(help="A file of questions instead, or - for standard input. May be repeated."),
    ] = None,
    columns: ColumnsOption = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Give a bad record an error in its place, and go on.")
    ] = False,
    store: StoreOption = DEFAULT_STORE,
    version: VersionOption = None,
    top_k: Annotated[int, typer.Option(min=1, help="How many answers to rank.")] = 1,
    explain: Annotated[
        bool, typer.Option("--explain", help="Mark the sentences that the answer rests on.")
    ] = False,
    min_score: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help="Abstain under this score; by default, the model's own. 0 always guesses.",
        ),
    ] = None,
    since: Annotated[str | None, _log_option("since")] = None,
    until: Annotated[str | None, _log_option("until")] = None,
    timezone: Annotated[str | None, _log_option("timezone")] = None,
    as_json: JsonOption = False,
) -> None:
    """Answer one question, or each record of a file or of standard input, without a server."""
    from relnet.answering.windows import FixedLog, narrowed, window_config
    from relnet.networks.torch_settings import tune_torch_if_loaded

    if context is not None and context_file is not None:
        raise InputError("give --context or --context-file, and not both")
    is_single = context is not None or context_file is not None
    if not is_single and not as_json and (explain or top_k > 1):
        raise InputError("for a file of questions, --explain and --top-k need --json")
    has_records = bool(data) or not (is_single or sys.stdin.isatty())
    if is_single != (question is not None) or is_single == has_records:
        raise InputError(
            "give both --context and --question, or --context-file and --question, or --data FILE, "
            "or pipe records in"
        )
    window = window_config(since, until, timezone)
    if question is not None and (window or _has_parts(context_file)):
        predictor = relnet.load(store, task, version)
        config = window or LogConfig.from_options({"timezone": timezone})
        ask = (
            narrowed(predictor, check_context(context), config)
            if context_file is None
            else FixedLog.of_files(predictor, log_files(context_file), config).ask
        )
        given = ask(question, top_k=top_k, explain=explain, min_score=min_score)
        print(json.dumps(given.reply())) if as_json else _show_prediction(None, given)
        return
    if context_file == "-":
        context = text_of(sys.stdin.buffer.read(), "standard input")
    elif context_file is not None:
        context = read_text(data_path(context_file))
    query = RecordParser().query(context, question) if is_single else None
    predictor = relnet.load(store, task, version)
    tune_torch_if_loaded()
    if query:
        (excerpt,) = predictor.answerer.read([query])
        prediction = predictor.answer_excerpts([excerpt], top_k, explain)[0].at(min_score)
        if as_json:
            print(json.dumps(prediction.reply()))
        else:
            _show_prediction(excerpt, prediction)
        return
    # Every record is checked before any is answered, so answers never fall out of step.
    checked = _read(data or ["-"], predictor.parser(columns=columns))
    records = [*(checked if skip_bad else gather(checked))]
    examples = [one for one in records if isinstance(one, Example)]
    answered = predictor.predict_examples(examples, top_k, explain=explain, window=window)
    predictions = [one.at(min_score) for one in answered]
    _show_answers(records, iter(predictions), as_json)
    if not as_json:
        _warn_of_troubles(predictions)
    if faults := [one for one in records if isinstance(one, Fault)]:
        log(f"warning: skipped {len(faults):,} of {len(records):,} records; the first: {faults[0]}")


def _has_parts(file: str | None) -> bool:
    if file is None or file == "-":
        return False
    return (path := data_path(file)).is_dir() or (file.endswith(WITH_ROTATED) and not path.exists())


def _read(paths: list[str], parser: RecordParser) -> Iterator[Example | Fault]:
    for path in paths:
        if path == "-":
            yield from parse_records(
                sys.stdin.buffer.read(), "standard input", parser.within(Path())
            )
        else:
            yield from read_records(data_path(path), parser)


def _show_answers(
    records: list[Example | Fault], predictions: Iterator[Prediction], as_json: bool
) -> None:
    """Print one line for each record."""
    for record in records:
        if isinstance(record, Fault):
            print(json.dumps(_error_reply(record)) if as_json else printable(f"error: {record}"))
        else:
            prediction = next(predictions)
            print(json.dumps(prediction.reply()) if as_json else _plain(prediction))


def _plain(prediction: Prediction) -> str:
    if prediction.is_declined:
        return "abstained"
    rows = prediction.table and json.dumps(prediction.table["rows"], ensure_ascii=False)
    return f"{'abstained: ' * prediction.abstained}{printable(rows or prediction.answer)}"


def _error_reply(fault: Fault) -> dict[str, Any]:
    """The server gives the same code and type for such a record."""
    code, kind = (413, "TooLarge") if isinstance(fault.error, LimitError) else (422, "InvalidField")
    named = {} if fault.id is None else {"id": fault.id}
    return {**named, "code": code, "type": kind, "message": str(fault)}


def _warn_of_troubles(predictions: list[Prediction]) -> None:
    troubles = {
        "have words never seen in training": sum(bool(p.unknown_words) for p in predictions),
        "ask what it was not taught": sum(p.is_declined for p in predictions),
        "are longer than the model reads": sum(p.truncated for p in predictions),
    }
    for trouble, count in troubles.items():
        if count:
            log(f"warning: {count:,} of {len(predictions):,} records {trouble}; --json says which")


def _show_prediction(excerpt: Excerpt | None, prediction: Prediction) -> None:
    if prediction.is_declined:
        print("abstained")
        log("it was not taught this question; --min-score 0 gives its best guess. It knows:")
        for wording in prediction.taught or ():
            log(f"  {printable(wording)}")
        return
    if prediction.abstained:
        print("abstained; its best guess:")
    if table := prediction.table:
        from trainer.rows import print_rows

        print_rows(table["columns"], iter(table["rows"]))
        log(f"score: {prediction.score:.2f}")
    for ranked in () if table else prediction.reply()["top_k"]:
        print(f"{printable(ranked['answer'])} ({ranked['score']:.2f})")
    for doubt in prediction.doubts:
        log(f"doubt: {doubt}: {MEANINGS[Doubt(doubt)]}")
    if prediction.rule is not None:
        log(f"by rule: {prediction.rule} Entries taken: {prediction.matches:,}.")
    if window := prediction.reply().get("window"):
        untimed = f"; {window['untimed']:,} with no time are left out" * bool(window["untimed"])
        log(f"entries in the window: {window['entries']:,}{untimed}")
    if excerpt is None:
        for own in prediction.reply().get("evidence", ()):
            place = f"{own['part']}:{own['line']}: " if "part" in own else ""
            print(f"> {own['weight']:4.0%}  {printable(place + single_spaced(own['sentence']))}")
    elif prediction.evidence is not None:
        weights = {(one.index, one.sentence): one.weight for one in prediction.evidence}
        print()
        for at in excerpt.indices:
            sentence = excerpt.query.story[at]  # As it was written, with its pronouns.
            weight = weights.get((excerpt.query.story.place(at), sentence.text))
            marker = "" if weight is None else f"> {weight:4.0%}"
            print(f"{marker:8}{printable(single_spaced(sentence.text))}")
    if prediction.unknown_words:
        log(f"warning: words never seen in training: {', '.join(prediction.unknown_words)}")
    if prediction.truncated and excerpt:
        read, length = len(excerpt.indices), len(excerpt.query.story)
        log(f"the story is longer than the model reads: it read {read} of {length:,} sentences")
