"""Leaving unread what another tool puts in front of each line, where training's lines had none.

To the network, a word that it has never seen looks like a name, and so does `level: info`.
"""

from collections.abc import Callable, Sequence

from relnet.networks.recurrent.selection.recutting import Recut
from relnet.text.lines import label_end
from relnet.text.times import end_of_time
from relnet.text.tokeniser import Sentence
from relnet.text.values import Kind, kind_of

_MIN_LINES, _MIN_TOKENS = 2, 2  # One word in front of every line may be a speaker.
_DELIMITERS = frozenset(":,]|")


def without_label(sentence: Sentence) -> Sentence:
    """Leave out a speaker's name."""
    return _without(sentence, range(_tokens_before(sentence, label_end(sentence.text))))


def without_fields(lines: Sequence[Sentence], is_new: Callable[[str], bool]) -> list[Sentence]:
    """Leave out new words between the time and the message, if all the lines have one in common."""
    shared = set(lines[0].words).intersection(*(one.words for one in lines)) if lines else set()
    if len(lines) < _MIN_LINES or not any(word.isalpha() and is_new(word) for word in shared):
        return list(lines)
    return [_without(one, _fields(one, shared, is_new)) for one in lines]


def _fields(line: Sentence, shared: set[str], is_new: Callable[[str], bool]) -> range:
    first = last = _tokens_before(line, end_of_time(line.text))
    for at in range(first, len(line.words) - 1):
        word, is_name = line.words[at], line.text[line.starts[at] : line.ends[at]].istitle()
        if (
            is_name
            or not is_new(word)
            or not (word in shared or kind_of(word) in (Kind.WORD, Kind.NUMBER, Kind.SYMBOL))
        ):
            break
        if not _DELIMITERS.isdisjoint(line.text[line.ends[at] : line.starts[at + 1]]):
            last = at + 1
    is_shared = not shared.isdisjoint(line.words[first:last])
    return range(first, last if is_shared and last - first >= _MIN_TOKENS else first)


def _tokens_before(sentence: Sentence, offset: int) -> int:
    return sum(start < offset for start in sentence.starts)


def _without(sentence: Sentence, tokens: range) -> Sentence:
    if not 0 < len(tokens) < len(sentence.words):
        return sentence
    kept = [at for at in range(len(sentence.words)) if at not in tokens]
    own = [(sentence.words[at], sentence.starts[at], sentence.ends[at]) for at in kept]
    return Recut(sentence.text, *zip(*own, strict=True))
