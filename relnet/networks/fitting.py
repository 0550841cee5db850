"""What a model is given to be trained with, besides its data and settings, and what comes back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from relnet.answerer import Answerer
from relnet.data.examples import Example
from relnet.networks.encoder.files import EncoderFiles
from relnet.networks.hardware import Hardware
from relnet.networks.training.checkpoint import Checkpoints
from relnet.networks.training.loop import Progress
from relnet.networks.training.schedule import Epoch


@dataclass(frozen=True)
class Fitting:
    hardware: Hardware
    progress: Progress = field(default_factory=Progress)
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    parent: Answerer | None = None  # A trained model to start from.
    encoder: EncoderFiles | None = None
    warn: Callable[[str], None] = lambda warning: None  # Of what should not wait for the run's end.


class Fitted(NamedTuple):
    model: Answerer  # On the CPU, ready to answer.
    epochs: list[Epoch]
    best: Epoch  # The one whose weights it has.
    is_brief: bool = False  # The network had nothing to learn, so it was hardly trained.
    # If the model's rules have learnt from validation's labels too: the model from before that.
    held_out: Answerer | None = None
    unfitted: Sequence[Example] = ()  # No rule fits these, and the network cannot learn them.
    warnings: Sequence[str] = ()  # Those that it gave to `Fitting.warn`.
