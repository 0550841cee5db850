"""Keeping a model's index of a story up to date as the story grows."""

from array import array
from dataclasses import dataclass, field

from relnet.networks.recurrent.selection.background import Background, Fit
from relnet.networks.recurrent.selection.links import Links
from relnet.networks.recurrent.selection.pronouns import Pronouns
from relnet.text.entries import Entries
from relnet.text.index import StoryIndex
from relnet.text.tokeniser import Sentence
from relnet.text.values import NAMING_KINDS, kind_of

_MAX_NOTES = 20_000


@dataclass
class Notes:
    """By a sentence's text. The stories of one file share these, since they repeat their lines."""

    fits: dict[str, Fit] = field(default_factory=dict)
    keys: dict[str, tuple[tuple[str, ...], bool]] = field(default_factory=dict)


class Indexer:
    """Keeps two indexes: one without the story's doubtful sentences, and one with."""

    def __init__(
        self,
        sentences: list[Sentence],
        notes: Notes,
        parts: tuple[Background | None, Links | None, Pronouns | None],
        bodies: Entries | None,
    ) -> None:
        """With `bodies`, an entry's later lines are background unless they are familiar."""
        self._background, self._links, self._pronouns = parts
        known = self._background.next if self._background else ()
        self._asked = [kind for kind in NAMING_KINDS if f"<{kind}>" in known]
        self._sentences, self._notes, self._bodies, self._fits = (
            sentences,
            notes,
            bodies,
            bytearray(),
        )
        # For each length of the story: its foreign sentences less its doubtful ones.
        self._lead = array("i", [0])
        self._indexes = {Fit.FAMILIAR: (StoryIndex(), 0), Fit.DOUBTFUL: (StoryIndex(), 0)}

    def index(self, length: int) -> StoryIndex:
        for at in range(len(self._fits), length):
            if self._bodies and self._bodies.is_in_body(at):
                fit, lead = self._fit_of_body(self._sentences[at]), 0
            else:
                lead = (0, -1, 1)[fit := self._fit(self._sentences[at])]
            self._fits.append(fit)
            self._lead.append(self._lead[-1] + lead)
        # In a story that is mostly other text, such as prose, a sentence that only half fits the
        # task's forms is probably prose too. Elsewhere it is probably an event in new words.
        worst = Fit.FAMILIAR if self._lead[length] > 0 else Fit.DOUBTFUL
        index, done = self._indexes[worst]
        for at in range(done, length):
            if self._fits[at] <= worst:
                index.add(at, *self._keys(self._sentences[at]))
        self._indexes[worst] = index, max(done, length)
        return index

    def _fit_of_body(self, sentence: Sentence) -> Fit:
        """A short line fits the forms by swapping each word, so one must be known too."""
        assert self._background
        known = (word for word in sentence.words if word in self._background.next)
        return Fit.FAMILIAR if any(known) and not self._background.fit(sentence) else Fit.FOREIGN

    def _fit(self, sentence: Sentence) -> Fit:
        """If the task's sentences hold ids or addresses, any sentence with one is familiar."""
        if (fit := self._notes.fits.get(sentence.text)) is None:
            names = (word for word in sentence.words if not word.isalpha())
            has_id = self._asked and any(kind_of(word) in self._asked for word in names)
            fit = Fit.FAMILIAR if has_id or not self._background else self._background.fit(sentence)
            if len(self._notes.fits) < _MAX_NOTES:
                self._notes.fits[sentence.text] = fit
        return fit

    def _keys(self, sentence: Sentence) -> tuple[tuple[str, ...], bool]:
        if self._links is None:
            return (), False
        if (keys := self._notes.keys.get(sentence.text)) is None:
            pronouns, stemmer = self._pronouns, self._links.stemmer
            needs_previous = pronouns is not None and pronouns.refers_back(sentence, stemmer)
            keys = tuple(self._links.keys(sentence)), needs_previous
            if len(self._notes.keys) < _MAX_NOTES:
                self._notes.keys[sentence.text] = keys
        return keys
