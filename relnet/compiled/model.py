"""What `RecurrentModel` answers, from the kernel."""

import logging
from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from relnet.archive.archive import Archive
from relnet.archive.json_records import convert
from relnet.compiled import library
from relnet.compiled.inputs import InputMaker
from relnet.compiled.machine_code import Result
from relnet.compiled.weights import UnknownNetwork, Weights, project_inputs
from relnet.config import ModelName
from relnet.models.answerer import Answerer, Ranking
from relnet.models.recurrent.ranking import BEAM, rank_beam
from relnet.models.recurrent.spec import RecurrentSpec
from relnet.models.recurrent.symbols import Symbols
from relnet.text.selection import Excerpt

logger = logging.getLogger(__name__)


def compiled_model(archive: Archive) -> "CompiledModel | None":
    """Return None for a model that only torch can run. A damaged one is for torch to refuse."""
    description = archive.description
    if description.model != ModelName.RECURRENT or library.is_turned_off():
        return None
    try:
        return CompiledModel(archive)
    except UnknownNetwork as why:
        name = f"{description.task} {description.version}"
        logger.warning("warning: %s runs in torch, which is slower, since %s", name, why)
        return None


class CompiledModel(Answerer):
    """It takes one example at a time, so an answer does not depend on the others of its batch."""

    def __init__(self, archive: Archive) -> None:
        description = archive.description
        self._spec = spec = convert(description.model_spec, RecurrentSpec)
        self.tokeniser, self.selector = description.tokeniser, description.selector
        self.vocabulary = spec.vocabulary_for(self.tokeniser)
        symbols = Symbols(self.vocabulary, spec.classes, self.tokeniser)
        try:
            tensors = project_inputs(safetensors.numpy.load(archive.weights), spec, np)
        except (KeyError, ValueError) as error:
            raise UnknownNetwork(f"its reader is another: {error!r}") from None
        self._weights = Weights(tensors, spec, symbols.class_ids)
        self._inputs = InputMaker(symbols, spec.features)
        self._kernel = library.kernel()

    @property
    def is_ready(self) -> bool:
        """False while the kernel is being built, and for good if that fails."""
        return self._kernel.loaded is not None

    def rank(self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool) -> list[Ranking]:
        return [
            rank_beam(
                symbols,
                excerpt,
                result.answers,
                result.log_probs,
                result.sources,
                count=count,
                unordered=unordered,
                complete_names=self._spec.max_symbols == 1,
            )
            for excerpt, (symbols, result) in zip(excerpts, self._run(excerpts), strict=True)
        ]

    def weigh_sentences(self, excerpts: Sequence[Excerpt]) -> list[list[float]]:
        return [list(result.weights) for _, result in self._run(excerpts, explain=True)]

    def _run(
        self, excerpts: Sequence[Excerpt], *, explain: bool = False
    ) -> list[tuple[Symbols, Result]]:
        assert self._kernel.loaded
        nodes = [excerpt.texts[::-1] for excerpt in excerpts]
        if self.encoder:  # All at once, since it gains from a batch.
            vectors = iter(self.encoder.vectors([text for texts in nodes for text in texts]))
        results, encoded_TE = [], None
        for texts in nodes:
            lengths, columns, symbols = self._inputs(texts)
            if self.encoder:
                encoded_TE = np.concatenate([next(vectors).numpy() for _ in texts], dtype="float32")
            # The kernel checks no bounds.
            wanted = sum(lengths), self._spec.sizes.encoder_width
            if wanted[1] and (encoded_TE is None or encoded_TE.shape != wanted):
                raise ValueError("the encoder's vectors do not fit the network")
            if len(lengths) < 2 or not all(lengths):
                raise ValueError("every story needs a sentence, and every text a word")
            result = self._kernel.loaded.answer(
                self._weights.address,
                lengths,
                columns,
                encoded_TE,
                beam=BEAM,
                max_symbols=self._spec.max_symbols,
                explain=explain,
            )
            results.append((symbols, result))
        return results
