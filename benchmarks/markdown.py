"""Tables as the docs hold them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


def table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str = "---:") -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, [align] * len(header), *rows))


@dataclass(frozen=True)
class Target:
    name: str
    measured: float
    limit: float
    form: str = "{:.1f}"
    is_ceiling: bool = False

    @property
    def met(self) -> bool:
        return self.measured <= self.limit if self.is_ceiling else self.measured >= self.limit

    def row(self) -> list[str]:
        limit = f"{'at most' if self.is_ceiling else 'at least'} {self.form.format(self.limit)}"
        return [self.name, self.form.format(self.measured), limit, "yes" if self.met else "**no**"]


def conclude(targets: Sequence[Target]) -> None:
    """Print the targets, and exit 1 if any is missed."""
    print(table(["", "Measured", "Target", "Met"], map(Target.row, targets), "---"), end="\n\n")
    if not all(target.met for target in targets):
        raise SystemExit(1)
