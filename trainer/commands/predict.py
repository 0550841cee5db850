"""`relnet predict`."""

import json
import sys
from typing import Annotated

import typer

import relnet
from relnet.data.formats import parse_stories, read_stories
from relnet.data.paths import data_path
from relnet.errors import InputError
from relnet.inference.prediction import Prediction
from relnet.records import RecordParser
from relnet.store import DEFAULT_STORE
from relnet.text.query import Query
from trainer.commands.options import JsonOption, StoreOption, VersionOption
from trainer.output import log


def predict(
    task: Annotated[str, typer.Option(envvar="RELNET_TASK", help="The task whose model answers.")],
    context: Annotated[str | None, typer.Option(help="The story.")] = None,
    question: Annotated[str | None, typer.Option(help="A question about it.")] = None,
    # Not RELNET_DATA, which names training data.
    data: Annotated[
        str | None, typer.Option(help="A file of questions instead, or - for standard input.")
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    version: VersionOption = None,
    top_k: Annotated[int, typer.Option(min=1, help="How many answers to rank.")] = 1,
    explain: Annotated[
        bool, typer.Option("--explain", help="Mark the sentences that the answer rests on.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Answer one question, or each record of a file or of standard input, without a server."""
    from relnet.runtime.process import tune_process

    is_single = context is not None
    if not is_single and not as_json and (explain or top_k > 1):
        raise InputError("for a file of questions, --explain and --top-k need --json")
    has_records = data is not None or not (is_single or sys.stdin.isatty())
    if is_single != (question is not None) or is_single == has_records:
        raise InputError("give both --context and --question, or --data FILE, or pipe records in")
    tune_process()
    predictor = relnet.load(store, task, version)
    parser = predictor.parser()
    queries = [parser.query(context, question)] if is_single else _read_queries(data, parser)
    predictions = predictor.predict(queries, top_k, explain=explain)
    if as_json:
        print(*(json.dumps(prediction.reply()) for prediction in predictions), sep="\n")
    elif is_single:
        _show_prediction(queries[0], predictions[0])
    else:
        _show_answers(predictions)


def _read_queries(data: str | None, parser: RecordParser) -> list[Query]:
    """Every record is checked before any is answered, so answers never fall out of step."""
    if data is None or data == "-":
        stories = parse_stories(sys.stdin.buffer.read(), "standard input", parser)
    else:
        stories = read_stories(data_path(data), parser)
    return [example.query for story in stories for example in story]


def _show_answers(predictions: list[Prediction]) -> None:
    for prediction in predictions:
        print(prediction.answer)
    troubles = {
        "have words never seen in training": sum(bool(p.unknown_words) for p in predictions),
        "are longer than the model reads": sum(p.truncated for p in predictions),
    }
    for trouble, count in troubles.items():
        if count:
            log(f"warning: {count:,} of {len(predictions):,} records {trouble}; --json says which")


def _show_prediction(query: Query, prediction: Prediction) -> None:
    for ranked in prediction.reply()["top_k"]:
        print(f"{ranked['answer']} ({ranked['score']:.2f})")
    if prediction.evidence is not None:
        weights = {evidence.index: evidence.weight for evidence in prediction.evidence}
        print()
        for index, sentence in enumerate(query.story):
            marker = f"> {weights[index]:4.0%}" if index in weights else ""
            print(f"{marker:8}{sentence.text}")
    if prediction.unknown_words:
        log(f"warning: words never seen in training: {', '.join(prediction.unknown_words)}")
    if prediction.truncated:
        log("warning: the story is longer than the model reads; its oldest sentences were left out")
