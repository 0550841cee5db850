"""What a training run can be told. Kept free of torch, so that `--help` is quick."""

from dataclasses import dataclass
from enum import StrEnum

from relnet.errors import InputError


class ModelName(StrEnum):
    RECURRENT = "recurrent"
    PAPER = "paper"


class DeviceName(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class Precision(StrEnum):
    AUTO = "auto"
    FLOAT32 = "float32"
    BFLOAT16 = "bfloat16"


_RATES = {ModelName.RECURRENT: (0.005, 0.002), ModelName.PAPER: (0.003, 0.001)}  # Muon, AdamW.
_WINDOWS = {ModelName.RECURRENT: 40, ModelName.PAPER: 20}
DEFAULT_STEPS = 4
_MAX_STEPS, _MAX_WINDOW, _MAX_NOISE = 32, 200, 4


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The same settings serve every task."""

    model: ModelName = ModelName.RECURRENT
    seed: int = 0
    epochs: int | None = None  # The most to run. None sizes it to the data.
    steps: int | None = None  # Rounds of the recurrent model's pair step.
    window: int | None = None  # Latest sentences read; cost grows with the square.
    batch_size: int = 64  # At most: the recurrent model takes fewer long stories.
    attention_noise: float = 0.0  # Off by default, because it blurs counting.
    muon_rate: float | None = None  # For hidden matrices. None takes the model's own.
    adam_rate: float | None = None  # For word vectors, biases and output layers. Likewise.
    weight_decay: float = 0.3
    # Spans are counted in updates, because small data has very short epochs.
    warmup_updates: int = 30
    patience_updates: int = 1_000  # Without a better validation score.
    cooldown_updates: int = 300  # The fewest with which to end a run early.

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**63:
            raise InputError(f"seed must be from 0 to 2**63 - 1, got {self.seed}")
        spans = ("warmup_updates", "patience_updates", "cooldown_updates")
        for name in ("epochs", "steps", "window", "batch_size", *spans):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"{name} must be at least 1, got {value}")
        for name, most in (("steps", _MAX_STEPS), ("window", _MAX_WINDOW)):
            if (value := getattr(self, name)) is not None and value > most:
                raise InputError(f"{name} must be at most {most}, got {value}")
        if not 0 <= self.attention_noise <= _MAX_NOISE:
            got = self.attention_noise
            raise InputError(f"attention noise must be from 0 to {_MAX_NOISE}, got {got}")
        if self.model == ModelName.PAPER and (self.steps or self.attention_noise):
            raise InputError("the paper model has one plain sum; leave out steps and noise")

    @property
    def sentences_read(self) -> int:
        return self.window or _WINDOWS[self.model]

    @property
    def rates(self) -> tuple[float, float]:
        """The full learning rates of Muon and AdamW."""
        muon, adam = _RATES[self.model]
        return (
            muon if self.muon_rate is None else self.muon_rate,
            adam if self.adam_rate is None else self.adam_rate,
        )
