"""What a model is given to be trained with, besides its data and settings, and what comes back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from relnet.models.encoder.files import EncoderFiles
from relnet.models.interface import Answerer
from relnet.runtime.hardware import Hardware
from relnet.training.checkpoint import Checkpoints
from relnet.training.loop import Progress
from relnet.training.schedule import Epoch


@dataclass(frozen=True)
class Fitting:
    hardware: Hardware
    progress: Progress = field(default_factory=Progress)
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    parent: Answerer | None = None  # A trained model to start from.
    encoder: EncoderFiles | None = None


class Fitted(NamedTuple):
    model: Answerer  # On the CPU, ready to answer.
    epochs: list[Epoch]
    best: Epoch  # The one whose weights it has.
    is_brief: bool = False  # Rules cover every question, so the network was hardly trained.
    # If the model's rules have learnt from validation's labels too: the model from before that.
    held_out: Answerer | None = None
