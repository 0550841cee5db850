"""A story that is split and indexed once, and can then grow and be asked many questions."""

import threading
from collections.abc import Callable, Iterable, Sequence

from relnet.answerer import Answerer
from relnet.answering.prediction import Prediction
from relnet.data.records import check_context, check_question
from relnet.errors import InputError
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query, QuerySplitter

AnswerExcerpts = Callable[[Sequence[Excerpt], int, bool], list[Prediction]]


class PreparedStory:
    """`Predictor.prepare` makes one. Several threads may share it."""

    def __init__(
        self, model: Answerer, answer: AnswerExcerpts, context: str | Sequence[str]
    ) -> None:
        self._model, self._answer, self._lock = model, answer, threading.Lock()
        self._splitter = QuerySplitter(model.tokeniser)
        self._story = self._splitter.new_story(is_list=not isinstance(context, str))
        self.extend(context)

    def __len__(self) -> int:
        """Count its sentences."""
        return len(self._story)

    @property
    def context(self) -> str | tuple[str, ...]:
        """The whole story so far, into which `spans` and `evidence` point."""
        return self._story.context

    def start_of(self, sentence: int) -> int:
        """Return where a sentence starts in running text."""
        return self._story.span(sentence, 0, 1).start

    def warm_up(self) -> None:
        """Ask about its last sentence, since some indexes are built only on first use."""
        with self._lock:
            self._model.warm_up(self._story)
        for sentence in self._story[-1:]:
            self.ask(sentence.text)

    def extend(self, context: str | Sequence[str]) -> None:
        """Add entries to a list, or lines to running text. If one is refused, none is added."""
        checked = check_context(context)
        entries = [checked] if isinstance(checked, str) else checked
        with self._lock:
            self._story = self._splitter.extend(self._story, entries)
            self._model.index(self._story)

    def ask(
        self,
        question: str,
        *,
        top_k: int = 1,
        explain: bool = False,
        min_score: float | None = None,
    ) -> Prediction:
        return self.ask_many([question], top_k=top_k, explain=explain, min_score=min_score)[0]

    def ask_many(
        self,
        questions: Iterable[str],
        *,
        top_k: int = 1,
        explain: bool = False,
        min_score: float | None = None,
    ) -> list[Prediction]:
        if isinstance(questions, str):
            raise InputError("ask_many takes a list of questions; use ask for one")
        # Not the story's own splitter, which would keep every question for ever.
        splitter = QuerySplitter(tokeniser := self._model.tokeniser)
        asked = [splitter.sentence(check_question(one), "question") for one in questions]
        with self._lock:
            if not self._story:
                raise InputError("the story has no words yet; extend it first")
            excerpts = self._model.excerpts([Query(self._story, q, tokeniser) for q in asked])
        return [one.at(min_score) for one in self._answer(excerpts, top_k, explain)]
