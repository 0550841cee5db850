"""A log's parts as one prepared story, for the network or for a short log."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager

from relnet.answering.passages import Passage
from relnet.answering.prepared import PreparedStory
from relnet.files.held import HeldText

Run = tuple[HeldText, int, int | None]  # Lines from one to before another, or to the end.

# Up to this size, all of the text is split again when it grows. New lines can change how prose or
# markup before them is read, though not how a log is.
SHORT_BYTES = 2**17
_STEP_LINES = 2_000  # Added at a time to a longer one, while its questions wait.


class LogStory:
    def __init__(self, prepare: Callable[[str], PreparedStory], runs: Iterable[Run]) -> None:
        self.passage, steps = Passage(), _steps(runs)
        self.story = prepare(self._taken(steps, SHORT_BYTES).removesuffix("\n"))
        while text := self._taken(steps, SHORT_BYTES):
            self.story.extend(text[:-1])

    @property
    def is_short(self) -> bool:
        return self.passage.size <= SHORT_BYTES

    def extend(
        self, runs: Iterable[Run], changing: Callable[[], AbstractContextManager[None]]
    ) -> None:
        for step in _steps(runs):
            with changing():
                if text := self.passage.take(*step):
                    self.story.extend(text[:-1])

    def new_runs(self, parts: Sequence[HeldText]) -> list[Run] | None:
        """Return what one log has gained at its end, or None if it has changed before that."""
        known, filled = list(self.passage.done.items()), [one for one in parts if one.lines]
        if [part for part, _ in known] != filled[: len(known)]:
            return None
        if any(done != part.lines for part, done in known[:-1]):
            return None
        later = filled[max(0, len(known) - 1) :]
        return [(one, self.passage.done.get(one, 0) + 1, None) for one in later]

    def _taken(self, steps: Iterator[Run], size: int) -> str:
        texts, start = list[str](), self.passage.size
        for step in steps:
            texts.append(self.passage.take(*step))
            if self.passage.size - start > size:
                break
        return "".join(texts)


def _steps(runs: Iterable[Run]) -> Iterator[Run]:
    for part, first, end in runs:
        last = end or part.lines + 1
        yield from (
            (part, at, min(at + _STEP_LINES, last)) for at in range(first, last, _STEP_LINES)
        )
