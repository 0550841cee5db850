"""The relation layer without any text: what colour is the object nearest to a named one?

    python examples/nearest_colour.py

A scene has one object of each of four colours, in any order. The query names one by its colour.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from relnet import RelationLayer

COLOURS = 4
OBJECT = 2 + COLOURS  # Its place, and its colour as a one-hot.
UPDATES = 2_000


def scenes(count: int) -> tuple[Tensor, Tensor, Tensor]:
    places = torch.randn(count, COLOURS, 2)
    colours = torch.rand(count, COLOURS).argsort()
    rows, named = torch.arange(count), torch.randint(COLOURS, (count,))
    distances = (places - places[rows, named, None]).norm(dim=2)
    nearest = distances.argsort()[:, 1]  # The first is the named object itself.
    objects = torch.cat([places, F.one_hot(colours, COLOURS)], dim=2)
    return objects, F.one_hot(colours[rows, named], COLOURS).float(), colours[rows, nearest]


class Relational(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.g = RelationLayer(OBJECT, query_size=COLOURS, widths=(64, 64, 64))
        self.f = nn.Sequential(
            nn.LayerNorm(64), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, COLOURS)
        )

    def forward(self, objects: Tensor, query: Tensor) -> Tensor:
        logits: Tensor = self.f(self.g(objects, query=query))
        return logits


class Flat(nn.Module):
    """An MLP as deep as `Relational`, with slightly more weights."""

    def __init__(self) -> None:
        super().__init__()
        sizes = (COLOURS * OBJECT + COLOURS, 63, 63, 63)
        hidden = (layer for size in sizes for layer in (nn.Linear(size, 63), nn.ReLU()))
        self.layers = nn.Sequential(*hidden, nn.Linear(63, COLOURS))

    def forward(self, objects: Tensor, query: Tensor) -> Tensor:
        logits: Tensor = self.layers(torch.cat([objects.flatten(1), query], dim=1))
        return logits


def train_and_test(kind: type[Relational | Flat]) -> tuple[int, float]:
    """Return the number of weights, and the accuracy on new scenes."""
    torch.manual_seed(0)
    net = kind()
    optimiser = torch.optim.Adam(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=UPDATES)
    for _ in range(UPDATES):
        objects, query, answer = scenes(128)
        optimiser.zero_grad()
        F.cross_entropy(net(objects, query), answer).backward()
        optimiser.step()
        schedule.step()
    objects, query, answer = scenes(5_000)
    with torch.no_grad():
        accuracy = (net(objects, query).argmax(dim=1) == answer).float().mean().item()
    return sum(weights.numel() for weights in net.parameters()), accuracy


if __name__ == "__main__":
    for kind in (Relational, Flat):
        weights, accuracy = train_and_test(kind)
        print(f"{kind.__name__}: {weights:,} weights, {accuracy:.1%} right")
