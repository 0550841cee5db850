"""What a model is given to be trained with, besides its data and settings, and what comes back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from relnet.answerer import Answerer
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


class Fitted(NamedTuple):
    model: Answerer  # On the CPU, ready to answer.
    epochs: list[Epoch]
    best: Epoch  # The one whose weights it has.
    is_brief: bool = False  # Rules cover every question, so the network was hardly trained.
    # If the model's rules have learnt from validation's labels too: the model from before that.
    held_out: Answerer | None = None
