"""What the model learns about words from the training text alone, and the ids that it gives them.

Ids run: padding, a spare, the vocabulary, `end`, `separator`, the classes that are not words of the
vocabulary, and then whatever words the texts at hand have and training had not.
"""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from relnet.examples import Answer, Example
from relnet.models.encoding import PADDING, UNKNOWN, Vocabulary
from relnet.text.selection import Excerpt
from relnet.text.tokeniser import Sentence, Tokeniser, single_spaced

# An item that can nearly always be copied gets no class. With one, the model learns to guess
# among the classes and not to look, and stays at chance on bAbI's task 16.
_MIN_COPY_RATE = 0.99
# A word in more of the sentences than this is not matched: it says nothing, at great cost.
_MAX_DOCUMENT_FREQUENCY = 0.9
_JOINERS = frozenset("-_'\u2019\u2010\u2011")

Items = tuple[tuple[int, ...], ...]  # An answer, as the ids of each item.


class OpenVocabulary(Vocabulary):
    def words_of(self, sentence: Sentence) -> Sequence[str]:
        """Keep a new name such as O'Brien or Mary-Jane in one piece, to be matched and copied."""
        if _JOINERS.isdisjoint(sentence.text):
            return sentence.words
        compounds: list[list[str]] = []  # Words and the joiners between them, in turn.
        last_end = 0
        for word, start, end in zip(sentence.words, sentence.starts, sentence.ends, strict=True):
            if compounds and (gap := sentence.text[last_end:start]) in _JOINERS:
                compounds[-1] += gap, word
            else:
                compounds.append([word])
            last_end = end
        words = []
        for pieces in compounds:
            compound, parts = "".join(pieces), pieces[::2]
            known = [part in self for part in parts]
            # An apostrophe often joins a word of grammar to a name: Zoe's, d'Artagnan.
            has_apostrophe = "'" in compound or "\u2019" in compound
            words += parts if all(known) or (has_apostrophe and any(known)) else [compound]
        return words


def count_words(excerpts: Iterable[Excerpt]) -> tuple[Counter[str], int]:
    """Return how many sentences and questions hold each word, and how many there are."""
    texts = Counter(text.words for excerpt in excerpts for text in excerpt.texts)
    holding: Counter[str] = Counter()
    for words, times in texts.items():
        holding.update(dict.fromkeys(words, times))
    return holding, texts.total()


def match_weights(vocabulary: Vocabulary, holding: Counter[str], texts: int) -> list[float]:
    """Return each id's inverse document frequency over the mean. Unknown words get the median."""
    shares = [holding[word] / texts for word in vocabulary.words]
    idfs = [-math.log(share) if share <= _MAX_DOCUMENT_FREQUENCY else 0.0 for share in shares]
    mean = statistics.fmean(idfs) or 1.0
    weights = [idf / mean for idf in idfs]
    return [statistics.median(weights) or 1.0] * (UNKNOWN + 1) + weights


def find_classes(examples: Iterable[Example], tokeniser: Tokeniser) -> list[str]:
    """Return the answers' items that cannot be left to copying, as training first spelt them."""
    spellings: dict[str, str] = {}
    cases: Counter[str] = Counter()
    copies: Counter[str] = Counter()
    for example in examples:
        for item in example.answer:
            key = tokeniser.fold(item)
            spellings.setdefault(key, item)
            cases[key] += 1
            # Past the window too: a class would not find what the model cannot read, and would
            # stop it copying what it can.
            found = _as_spelt(item, example.query.story, tokeniser)
            copies[key] += found is not None and tokeniser.fold(found) == key
    return [spellings[key] for key in sorted(cases) if copies[key] < _MIN_COPY_RATE * cases[key]]


class Symbols:
    """The ids for one set of texts. Each unseen word gets its own, so that it can be matched."""

    def __init__(
        self, vocabulary: Vocabulary, classes: Sequence[str], tokeniser: Tokeniser
    ) -> None:
        self._vocabulary, self._tokeniser, self._fold = vocabulary, tokeniser, tokeniser.fold
        self.end, self.separator = len(vocabulary), len(vocabulary) + 1
        self._new_words: list[str] = []
        self._new_ids: dict[str, int] = {}
        self._classes = {self._id(self._fold(item)): item for item in classes}
        self.class_ids = [self.end, self.separator, *self._classes]
        # Words that are copied one by one, and the class of the same phrase, are one answer.
        self._phrases: dict[tuple[int, ...], tuple[int, ...]] = {
            tuple(map(self._id, self._fold(item).split(" "))): (symbol,)
            for symbol, item in self._classes.items()
            if " " in item
        }

    def of_text(self, text: Sentence) -> list[int]:
        return [self._id(word) for word in self._vocabulary.words_of(text)]

    def of_answer(self, answer: Answer) -> list[int]:
        ids = []
        for item in answer:
            whole = self._id(self._fold(item))
            words = [] if whole in self._classes else self.of_text(self._tokeniser.tokenise(item))
            ids += [*(words or [whole]), self.separator]
        return [*ids[:-1], self.end]

    def items(self, ids: Iterable[int]) -> Items:
        breaks = (self.separator, self.end, PADDING)
        runs = (tuple(run) for is_break, run in groupby(ids, breaks.__contains__) if not is_break)
        return tuple(self._phrases.get(run, run) for run in runs)

    def spell(self, item: Sequence[int], story: Sequence[Sentence]) -> str:
        """Return a class as training spelt it, and copied words as the story spelt them."""
        if len(item) == 1 and item[0] in self._classes:
            return self._classes[item[0]]
        folded = " ".join(map(self._word, item))
        if found := _as_spelt(folded, story, self._tokeniser):
            return found
        return " ".join(self.spell([one], story) for one in item) if len(item) > 1 else folded

    def _id(self, word: str) -> int:
        if (known := self._vocabulary.id(word)) != UNKNOWN:
            return known
        if word not in self._new_ids:
            self._new_ids[word] = self.separator + 1 + len(self._new_words)
            self._new_words.append(word)
        return self._new_ids[word]

    def _word(self, symbol: int) -> str:
        if symbol > self.separator:
            return self._new_words[symbol - self.separator - 1]
        return self._vocabulary.words[symbol - UNKNOWN - 1]


def _as_spelt(phrase: str, story: Sequence[Sentence], tokeniser: Tokeniser) -> str | None:
    words = tokeniser.tokenise(phrase).words
    found = ((sentence.text, sentence.find(words)) for sentence in reversed(story))
    return next((single_spaced(text[slice(*span)]) for text, span in found if span), None)
