"""The serving baseline: a TorchServe handler that runs the literal loop on one request.

Its weights are untrained, which changes its answers and not its speed.
"""

from pathlib import Path
from typing import Any

import msgspec
import torch

from benchmarks.literal_loop import literal_loop
from relnet.config import PaperConfig
from relnet.models.encoding import encode
from relnet.models.paper.model import PaperModel, PaperSpec
from relnet.records import RecordParser
from relnet.text.selection import Selector
from relnet.text.tokeniser import Tokeniser

SPEC_FILE = "spec.json"


class LiteralHandler:
    def initialize(self, context: Any) -> None:
        torch.set_num_threads(1)  # In the baseline's favour: there is a worker for each core.
        spec = Path(context.system_properties["model_dir"], SPEC_FILE).read_bytes()
        self._model = PaperModel(
            msgspec.json.decode(spec, type=PaperSpec),
            Tokeniser(),
            Selector(window=PaperConfig.window),
        )

    @torch.inference_mode()
    def handle(self, batch: list[dict[str, Any]], context: Any) -> list[dict[str, str]]:
        (item,), model = batch, self._model
        query = RecordParser(labelled=False).record(item["body"]).query
        encoded = encode([model.selector.select(query)], model.vocabulary.ids, torch.device("cpu"))
        best = int(literal_loop(model.net, *encoded.batch([0])).argmax())
        return [{"answer": ",".join(model.answers[best])}]
