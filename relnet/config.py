"""What a training run can be told. Kept free of torch, so that `--help` is quick."""

from dataclasses import dataclass
from enum import StrEnum

from relnet.errors import InputError


class ModelName(StrEnum):
    PAPER = "paper"


class DeviceName(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class Precision(StrEnum):
    AUTO = "auto"
    FLOAT32 = "float32"
    BFLOAT16 = "bfloat16"


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The same settings serve every task."""

    model: ModelName = ModelName.PAPER
    seed: int = 0
    epochs: int | None = None  # The most to run. None sizes it to the data.
    batch_size: int = 64
    muon_rate: float = 0.003  # For hidden matrices.
    adam_rate: float = 0.001  # For word vectors, biases and the output layer.
    weight_decay: float = 0.3
    # Spans are counted in updates, because small data has very short epochs.
    warmup_updates: int = 30
    patience_updates: int = 1_000  # Without a better validation score.
    cooldown_updates: int = 200  # The last ones of a run that ends early.

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**63:
            raise InputError(f"seed must be from 0 to 2**63 - 1, got {self.seed}")
        spans = ("warmup_updates", "patience_updates", "cooldown_updates")
        for name in ("epochs", "batch_size", *spans):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"{name} must be at least 1, got {value}")
