"""What a model must show to go live. Kept free of torch, so that `--help` is quick."""

from dataclasses import dataclass
from pathlib import Path

from relnet.options import Options, option


@dataclass(frozen=True, kw_only=True)
class StoreConfig(Options):
    force: bool = option(False, "Train even if the store has the model that this run would make.")
    keep_in: Path = option(Path("relnet-unpublished"), "For a model whose upload fails.")
    checkpoint_seconds: float = option(30.0, "How often to save a run's state. 0 saves none.")


@dataclass(frozen=True, kw_only=True)
class ParentConfig(Options):
    start_from: str | None = None  # A version, or "current".
    # These are flags of the model. Here each is None unless given, and is then the parent's.
    steps: int | None = None
    window: int | None = None


@dataclass(frozen=True, kw_only=True)
class Gate(Options):
    min_accuracy: float = option(0.0, "The least validation accuracy to promote, 0 to 1.", most=1)
    # Not 0, because two runs differ by chance.
    tolerance: float = option(0.01, "How far below the current model's accuracy it may be.", most=1)
    no_promote: bool = option(False, "Only store the model.")

    def arguments(self) -> list[str]:
        """Return the command-line arguments that give this gate."""
        return [
            f"--{name.replace('_', '-')}" + ("" if flag.type is bool else f"={value}")
            for name, flag in self.flags().items()
            if (value := getattr(self, name)) != flag.default
        ]
