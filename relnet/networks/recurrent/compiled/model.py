"""What `RecurrentModel` answers, from the kernel."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from relnet.answerer import Candidates, Saved
from relnet.networks.answerers import WEIGHTS
from relnet.networks.recurrent.answerer import RecurrentAnswerer, read_saved
from relnet.networks.recurrent.compiled import library
from relnet.networks.recurrent.compiled.inputs import InputMaker
from relnet.networks.recurrent.compiled.machine_code import Result
from relnet.networks.recurrent.compiled.weights import UnknownNetwork, Weights, project_inputs
from relnet.networks.recurrent.constants import BEAM
from relnet.networks.recurrent.ranking import rank_beam
from relnet.networks.recurrent.symbols import Symbols
from relnet.text.excerpt import Excerpt

if TYPE_CHECKING:
    from relnet.networks.recurrent.model import RecurrentModel


class CompiledModel(RecurrentAnswerer):
    """It takes one example at a time, so an answer does not depend on the others of its batch.

    torch answers in its place while the kernel is being built, and for good if that fails.
    """

    def __init__(self, saved: Saved) -> None:
        super().__init__(*read_saved(saved))
        self._saved, spec = saved, self.spec
        symbols = Symbols(self.vocabulary, spec.classes, self.tokeniser)
        try:
            tensors = project_inputs(safetensors.numpy.load(saved.files[WEIGHTS]), spec, np)
        except (KeyError, ValueError) as error:
            raise UnknownNetwork(f"its reader has other weights: {error!r}") from None
        self._weights = Weights(tensors, spec, symbols.class_ids)
        self._inputs = InputMaker(symbols, spec.features)
        self._kernel = library.kernel()
        self.load_encoder(saved.files, "cpu")
        if not self.is_compiled:
            _ = self.reference  # Now, so that the first question does not wait for torch.

    @cached_property
    def reference(self) -> "RecurrentModel":
        from relnet.networks.recurrent.model import RecurrentModel

        return RecurrentModel.load(self._saved, "cpu")

    @property
    def is_compiled(self) -> bool:
        return self._kernel.loaded is not None

    @property
    def uses_torch(self) -> bool:
        return not self.is_compiled or bool(self.encoder and self.encoder.uses_torch)

    def save(self) -> Saved:
        return self._saved

    def answer(
        self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool, explain: bool = False
    ) -> list[Candidates]:
        answer = super().answer if self.is_compiled else self.reference.answer
        return answer(excerpts, count, unordered=unordered, explain=explain)

    def rank(self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool) -> list[Candidates]:
        return [
            rank_beam(
                symbols,
                excerpt,
                result.answers,
                result.log_probs,
                result.sources,
                count=count,
                unordered=unordered,
                spec=self.spec,
            )
            for excerpt, (symbols, result) in zip(excerpts, self._run(excerpts), strict=True)
        ]

    def weigh_sentences(self, excerpts: Sequence[Excerpt]) -> list[list[float]]:
        return [list(result.weights) for _, result in self._run(excerpts, explain=True)]

    def _run(
        self, excerpts: Sequence[Excerpt], *, explain: bool = False
    ) -> list[tuple[Symbols, Result]]:
        assert self._kernel.loaded
        stories, encoder = [excerpt.texts for excerpt in excerpts], self.tuned or self.encoder
        vectors = encoder.read(stories) if encoder else []  # At once, since it gains from a batch.
        results = []
        for at, texts in enumerate(stories):
            lengths, columns, symbols = self._inputs(texts[::-1])
            encoded_TE = np.concatenate(vectors[at][::-1], dtype="float32") if vectors else None
            # The kernel checks no bounds.
            wanted = sum(lengths), self.spec.sizes.encoder_width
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
                max_symbols=self.spec.max_symbols,
                explain=explain,
            )
            results.append((symbols, result))
        return results
