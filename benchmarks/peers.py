"""relnet beside what a user might pick instead, on the same incident questions and one core.

    python -m benchmarks.peers [--minutes 10]

The peers are a small transformer that is fine-tuned to mark answers in the same training records,
and an instruction-tuned one that is given a prompt. Both are downloaded from the Hugging Face hub.
relnet's models are seed 0's from `make text` and `make encoder`. Each row is saved as it comes.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
import transformers

import relnet
from benchmarks.markdown import table
from benchmarks.text import DATA
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from relnet.examples import ExactMatch, Example
from relnet.runtime.process import tune_process
from relnet.text.tokeniser import Tokeniser

_SMALL, _PROMPTED = "sentence-transformers/all-MiniLM-L6-v2", "google/flan-t5-base"
_PROMPT = "Read this log, whose latest line is last.\n\n{}\n\nAnswer in a few words: {}"
_PER_SLICE, _BATCH, _RATE, _MAX_ANSWER = 30, 4, 2e-4, 10

Answerer = Callable[[Example], str]


def read(split: str) -> list[Example]:
    return read_source(DATA / f"logs/incidents/{split}.jsonl.gz", split, RecordParser())


def fine_tuned(minutes: float) -> tuple[Answerer, float]:
    """Answers that a story may not spell out, such as `in progress`, are listed before it."""
    torch.manual_seed(0)
    train, rng = read("train"), random.Random(0)
    listed = ", ".join(sorted({e.answer[0] for e in train if e.answer[0] not in e.query.context}))
    tokeniser = transformers.AutoTokenizer.from_pretrained(_SMALL)
    net = transformers.AutoModelForQuestionAnswering.from_pretrained(_SMALL)

    def encode(example: Example) -> tuple[str, Any]:
        # Timestamps are left out, which halves its time and loses nothing that is asked about.
        lines = (line.partition("] ")[2] for line in str(example.query.context).splitlines())
        text = ". ".join([listed, *lines])
        return text, tokeniser(example.query.question.text, text, return_tensors="pt")

    def loss(example: Example) -> Any:
        text, inputs = encode(example)
        start = text.rindex(answer := example.answer[0])
        first, last = (inputs.char_to_token(0, at, 1) for at in (start, start + len(answer) - 1))
        ends = {"start_positions": torch.tensor([first]), "end_positions": torch.tensor([last])}
        return net(**inputs, **ends).loss

    net.base_model.embeddings.word_embeddings.requires_grad_(False)
    optimiser = torch.optim.AdamW([p for p in net.parameters() if p.requires_grad], fused=True)
    started = time.process_time()
    while (done := (time.process_time() - started) / (60 * minutes)) < 1:
        optimiser.param_groups[0]["lr"] = _RATE * min(20 * done, 1 - done)
        for example in rng.sample(train, _BATCH):
            (loss(example) / _BATCH).backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()

    def answer(example: Example) -> str:
        text, inputs = encode(example)
        given, pieces = net(**inputs), inputs.sequence_ids()
        start = pieces.index(1)
        scores = given.start_logits[0, start:-1, None] + given.end_logits[0, start:-1]
        is_span = torch.ones_like(scores).triu().tril(_MAX_ANSWER).bool()
        first, last = divmod(int(scores.where(is_span, -torch.inf).argmax()), len(scores))
        chars = [inputs.token_to_chars(start + at) for at in (first, last)]
        return text[chars[0].start : chars[1].end]

    return answer, 60 * minutes


def prompted() -> tuple[Answerer, float]:
    tokeniser = transformers.AutoTokenizer.from_pretrained(_PROMPTED)
    net = transformers.AutoModelForSeq2SeqLM.from_pretrained(_PROMPTED, use_safetensors=True)

    def answer(example: Example) -> str:
        prompt = _PROMPT.format(example.query.context, example.query.question.text)
        ids = net.generate(**tokeniser(prompt, return_tensors="pt"), max_new_tokens=16)
        return str(tokeniser.decode(ids[0], skip_special_tokens=True))

    return answer, 0


def ours(store: Path) -> tuple[Answerer, float]:
    model = relnet.load(store, "incidents")
    seconds = json.loads((store / "incidents.json").read_text())["seconds"]
    return lambda one: model.ask(one.query.context, one.query.question.text).answer, seconds


@torch.no_grad()
def score(answer: Answerer, slices: dict[str, Sequence[Example]]) -> dict[str, float]:
    metric, started = ExactMatch(Tokeniser(), unordered=False), time.process_time()
    row = {
        name: 100 * fmean(metric.is_correct((answer(one),), one) for one in examples)
        for name, examples in slices.items()
    }
    questions = sum(map(len, slices.values()))
    return row | {"ms an answer": 1000 * (time.process_time() - started) / questions}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="Of fine-tuning.")
    parser.add_argument("--text-store", type=Path, default=Path("data/text/seed0"))
    parser.add_argument("--encoder-store", type=Path, default=Path("data/encoder/seed0"))
    parser.add_argument("--out", type=Path, default=Path("data/peers.json"))
    args = parser.parse_args()
    tune_process(threads=1)

    by_slice = defaultdict(list)
    for example in read("test"):
        by_slice[example.fields["slice"]].append(example)
    slices: dict[str, Sequence[Example]] = {n: all[:_PER_SLICE] for n, all in by_slice.items()}
    makers: dict[str, Callable[[], tuple[Answerer, float]]] = {
        "Flan-T5-base, prompted": prompted,
        "MiniLM-L6, fine-tuned": lambda: fine_tuned(args.minutes),
        "relnet": lambda: ours(args.text_store),
        "relnet, with an encoder": lambda: ours(args.encoder_store),
    }
    rows = json.loads(args.out.read_text()) if args.out.exists() else {}
    for name, make in makers.items():
        if name not in rows:
            answer, seconds = make()
            rows[name] = score(answer, slices) | {"seconds to train": seconds}
            args.out.write_text(json.dumps(rows))
    cells = ([name, *(f"{value:.0f}" for value in row.values())] for name, row in rows.items())
    print(table(["", *rows["relnet"]], cells))


if __name__ == "__main__":
    main()
