"""The usual way to answer such questions: a transformer that reads question and story together.

One softmax covers the story's spans, and the answers that training's stories do not spell out.
Shapes: B batch, P word pieces, L lengths of a span, C classes.
"""

import copy
import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from relnet.data.examples import Answer, Example

_BATCH, _RATE, _WARMUP, _LONGEST = 8, 1e-4, 50, 12
_MAX_PIECES, _LINES = 512, 3
_CHECK_EVERY = 1_500  # Examples, or an epoch if that is fewer.
_PATIENCE, _CUTS = 2, 2  # Checks with no gain before the rate is cut; and cuts before the end.
_TIMESTAMP = re.compile(r"(?m)^\[[^]]*\] ")


def passage(example: Example) -> str:
    """Of a long log, the lines with the most IDF in common with the question, the best last."""
    story, asked = example.query.story, set(example.query.question.words)
    if len(story) < _MAX_PIECES:
        return _TIMESTAMP.sub("", str(example.query.context)).replace("\n", " ; ")
    counts = Counter(word for line in story for word in asked.intersection(line.words))
    idfs = {word: math.log(len(story) / count) for word, count in counts.items()}
    ranked = sorted(story, key=lambda line: sum(idfs[w] for w in asked.intersection(line.words)))
    return " ; ".join(line.text for line in ranked[-_LINES:])


class Peer(nn.Module):
    def __init__(self, name: str, train: Sequence[Example]) -> None:
        super().__init__()
        self._split = transformers.AutoTokenizer.from_pretrained(name, truncation_side="left")
        self.body = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
        self.body.embeddings.word_embeddings.requires_grad_(False)
        self._classes: list[Answer] = sorted(
            {e.answer for e in train if not _places(passage(e), e.answer)}
        )
        width = self.body.config.hidden_size
        self.ends, self.classes = nn.Linear(width, 2), nn.Linear(width, len(self._classes) + 1)

    def forward(self, examples: Sequence[Example]) -> tuple[Any, list[str], Tensor]:
        """Return the pieces, the passages, and logits for each span (P L) and then each class."""
        texts, questions = [*map(passage, examples)], [e.query.question.text for e in examples]
        cut = {"padding": True, "truncation": "only_second", "max_length": _MAX_PIECES}
        pieces = self._split(questions, texts, return_tensors="pt", **cut)
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            states_BPH = self.body(**pieces).last_hidden_state.float()
        is_story_BP = torch.tensor(
            [[n == 1 for n in pieces.sequence_ids(b)] for b in range(len(texts))]
        )
        starts_BP, ends_BP = (
            self.ends(states_BPH).masked_fill(~is_story_BP[..., None], -1e4).unbind(2)
        )
        ends_BPL = nn.functional.pad(ends_BP, (0, _LONGEST - 1), value=-1e4).unfold(1, _LONGEST, 1)
        spans = (starts_BP[..., None] + ends_BPL).flatten(1)
        return pieces, texts, torch.cat([spans, self.classes(states_BPH[:, 0])[:, :-1]], dim=1)

    def loss(self, examples: Sequence[Example]) -> Tensor:
        """Every place that spells the answer counts."""
        pieces, texts, logits = self(examples)
        is_wanted = torch.zeros_like(logits, dtype=torch.bool)
        for row, (text, example) in enumerate(zip(texts, examples, strict=True)):
            for start, end in _places(text, example.answer):
                first, last = (pieces.char_to_token(row, at, 1) for at in (start, end - 1))
                if first is not None and last is not None and last - first < _LONGEST:
                    is_wanted[row, first * _LONGEST + last - first] = True
            if example.answer in self._classes:
                is_wanted[row, self._classes.index(example.answer) - len(self._classes)] = True
        losses: Tensor = logits.logsumexp(1) - logits.masked_fill(~is_wanted, -1e4).logsumexp(1)
        return (losses * is_wanted.any(1)).mean()

    @torch.no_grad()
    def answer(self, example: Example) -> Answer:
        pieces, (text,), logits = self.eval()([example])
        best = int(logits.argmax())
        if (at := best - logits.shape[1] + len(self._classes)) >= 0:
            return tuple(self._classes[at])
        first, more = divmod(best, _LONGEST)
        return (text[pieces.token_to_chars(first).start : pieces.token_to_chars(first + more).end],)


def _places(text: str, answer: Answer) -> list[tuple[int, int]]:
    pattern = rf"(?<!\w){re.escape(','.join(answer))}(?!\w)"
    return [found.span() for found in re.finditer(pattern, text, re.IGNORECASE)] if answer else []


def _batches(examples: Sequence[Example]) -> Iterator[list[Example]]:
    """Yield batches of like length, without end."""
    chance, lengths = random.Random(0), [len(passage(one)) for one in examples]
    while True:
        order = sorted(range(len(examples)), key=lambda at: lengths[at] * chance.uniform(1, 1.2))
        starts = range(0, len(order), _BATCH)
        for start in chance.sample(starts, len(starts)):
            yield [examples[at] for at in order[start : start + _BATCH]]


def fine_tune(
    name: str,
    train: Sequence[Example],
    valid: Sequence[Example],
    is_correct: Callable[[Answer, Example], bool],
) -> Peer:
    """Train until validation stops improving, even at a lower rate, and keep the best weights."""
    torch.manual_seed(0)
    peer, batches = Peer(name, train), _batches(train)
    weights = [one for one in peer.parameters() if one.requires_grad]
    optimiser = torch.optim.AdamW(weights, fused=True)
    best, kept, stalled, cuts, updates = -1.0, peer.state_dict(), 0, 0, 0
    while cuts < _CUTS and best < 1:
        for _ in range(math.ceil(min(len(train), _CHECK_EVERY) / _BATCH)):
            updates += 1
            optimiser.param_groups[0]["lr"] = _RATE * min(1, updates / _WARMUP) / 4**cuts
            torch.autograd.backward(peer.train().loss(next(batches)))
            nn.utils.clip_grad_norm_(weights, 1)
            optimiser.step()
            optimiser.zero_grad()
        accuracy = fmean(is_correct(peer.answer(one), one) for one in valid)
        print(f"{updates * _BATCH:,} examples: {accuracy:.1%} on validation", flush=True)
        if accuracy > best:
            best, kept, stalled = accuracy, copy.deepcopy(peer.state_dict()), 0
        elif (stalled := stalled + 1) == _PATIENCE + (updates < 4 * _WARMUP):
            cuts, stalled = cuts + 1, 0
    peer.load_state_dict(kept)
    return peer
