"""The training options. Each is declared here once, and the commands make their flags from that.

Nothing here imports torch, so that `--help` is quick.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Self

from relnet.errors import InputError
from relnet.options import Flag, Options, check_choice, option

MAX_ARCHIVE_BYTES = 256 * 2**20  # Packed or not. A model of bAbI takes half a MiB.
# Of flags that several commands have.
COLUMNS_HELP = "Other names for fields: context=body,question=q,answer=a."
FIELDS_HELP = "The data is a table, with a row for each story and these columns: 'total,who=Who?'."
ENTRY_START_HELP = "A regular expression for the first line of each entry; ^ makes each line one."


class ModelName(StrEnum):
    RECURRENT = "recurrent"
    PAPER = "paper"


class Tuning(StrEnum):
    AUTO = "auto"
    NONE = "none"
    TOP = "top"
    LORA = "lora"
    ALL = "all"


class DeviceName(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class Precision(StrEnum):
    AUTO = "auto"
    FLOAT32 = "float32"
    BFLOAT16 = "bfloat16"


@dataclass(frozen=True, kw_only=True)
class HardwareConfig(Options):
    device: DeviceName = option(DeviceName.AUTO, "auto takes CUDA when it is there.")
    precision: Precision = option(Precision.AUTO, "auto takes bfloat16 where it is known to pay.")
    fixed_shapes: bool = option(False, "Pad batches, so that an update never waits for the GPU.")
    cuda_graphs: bool = option(False, "Replay fixed shapes as CUDA graphs. Not yet run on a GPU.")


@dataclass(frozen=True, kw_only=True)
class ModelConfig(Options):
    name: ClassVar[ModelName]

    window: int
    encoder: str | None = None
    muon_rate: float  # For hidden matrices.
    adam_rate: float  # For word vectors, biases and output layers.

    @property
    def is_compute_bound(self) -> bool:
        """Its time goes into large matrix products, so that threads and bfloat16 speed it up."""
        return True

    @classmethod
    def flags(cls) -> dict[str, Flag]:
        defaults = ", ".join(
            f"{vars(kind)['window']} for {name}" for name, kind in MODEL_CONFIGS.items()
        )
        return {
            "model": Flag(ModelName, ModelName.RECURRENT, "The network to train."),
            "window": Flag(int | None, None, f"The most sentences of a story to read: {defaults}."),
            **super().flags(),
        }

    @classmethod
    def from_options(cls, values: Mapping[str, Any]) -> Any:
        """Make the config of the model that `values` names."""
        check_choice(model := values.get("model", ModelName.RECURRENT), ModelName)
        kind = MODEL_CONFIGS[model]
        for name in sorted(TrainConfig.model_flags().keys() - kind.flags().keys()):
            if values.get(name):
                raise InputError(f"the {kind.name} model has no such option; leave out {name}")
        return super(ModelConfig, kind).from_options(values)


@dataclass(frozen=True, kw_only=True)
class RecurrentConfig(ModelConfig):
    name = ModelName.RECURRENT

    window: int = option(40, least=1, most=200)  # Cost grows with the square.
    steps: int = option(4, "Rounds of relating sentences: 4, or more for chains.", least=1, most=32)
    attention_noise: float = option(
        0.0, "Try 1 if real stories will be more cluttered than these. It blurs counting.", most=4
    )
    encoder: str | None = option(
        None, "A pretrained encoder to read words through: NAME[@REVISION] on the hub, or a folder."
    )
    tune: Tuning = option(
        Tuning.AUTO, "What to train of the encoder. auto: nothing, unless the parent's was tuned."
    )
    muon_rate: float = 0.005
    adam_rate: float = 0.002

    @property
    def is_compute_bound(self) -> bool:
        return self.tune not in (Tuning.AUTO, Tuning.NONE)


@dataclass(frozen=True, kw_only=True)
class PaperConfig(ModelConfig):
    name = ModelName.PAPER

    window: int = option(20, least=1, most=200)
    muon_rate: float = 0.003
    adam_rate: float = 0.001


MODEL_CONFIGS: dict[str, type[ModelConfig]] = {c.name: c for c in (RecurrentConfig, PaperConfig)}


@dataclass(frozen=True, kw_only=True)
class TrainConfig(Options):
    """The same settings serve every task."""

    model: ModelConfig = dataclasses.field(default_factory=RecurrentConfig)
    seed: int = option(0, "Sets the first weights and the data's order.", most=2**63 - 1)
    epochs: int | None = option(None, "The most to run; by default, sized to the data.", least=1)
    batch_size: int = option(64, "The most stories in an update.", least=1)
    target_precision: float | None = option(
        None, "Abstain below the score from which validation answers are this often right.", most=1
    )
    no_rules: bool = option(False, "Train the network alone. By default, rules are learnt too.")
    weight_decay: float = 0.3
    # These are counted in updates, because small data has very short epochs.
    warmup_updates: int = option(30, least=1)
    cooldown_updates: int = option(300, least=1)  # The fewest with which to end a run early.

    @staticmethod
    def model_flags() -> dict[str, Flag]:
        """Every model's own flags. Each is None unless given, so that another can refuse it."""
        flags = {name: one for c in MODEL_CONFIGS.values() for name, one in c.flags().items()}
        unset = {name: Flag(one.type | None, None, one.help) for name, one in flags.items()}
        return unset | ModelConfig.flags()

    @classmethod
    def flags(cls) -> dict[str, Flag]:
        return cls.model_flags() | super().flags()

    @classmethod
    def from_options(cls, values: Mapping[str, Any]) -> Self:
        return super().from_options({**values, "model": ModelConfig.from_options(values)})

    def settings(self) -> dict[str, Any]:
        """Return every value, as an archive records them."""
        values = dataclasses.asdict(self)
        return {**values.pop("model"), **values, "model": self.model.name}
