"""How models of the first tokeniser read hyphens and apostrophes. Only their archives need it."""

from collections.abc import Sequence

from relnet.text.tokeniser import Sentence
from relnet.text.vocabulary import Vocabulary

_JOINERS = frozenset("-_'\u2019\u2010\u2011")


class CompoundVocabulary(Vocabulary):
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
