"""The report's charts, each as an SVG image in a `data:` address. They hold no text of a user's."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from relnet.evaluation.scorecard import Group

_BLUE, _ORANGE, _GREY = "#2563a8", "#c2620f", "#8a929c"


def learning_curves(epochs: Sequence[Mapping[str, Any]], kept: int) -> str:
    numbers = [epoch["number"] for epoch in epochs]
    marker = "." if len(epochs) < 40 else ""
    axes = _accuracy_axes("epoch")
    axes.plot(numbers, [e["valid_accuracy"] for e in epochs], color=_BLUE, marker=marker)
    axes.set_ylabel("validation accuracy", color=_BLUE)
    axes.axvline(kept, color=_GREY, linestyle=":", linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    losses = axes.twinx()
    for split, name, style in (("train", "training", "-"), ("valid", "validation", "--")):
        values = [epoch[f"{split}_loss"] for epoch in epochs]
        losses.plot(numbers, values, style, color=_ORANGE, marker=marker, label=f"{name} loss")
    losses.set_ylabel("loss", color=_ORANGE)
    losses.set_ylim(bottom=0)
    losses.spines["top"].set_visible(False)
    losses.legend(loc="center right", frameon=False, fontsize="small")
    return _address(axes)


def accuracy_by_length(groups: Sequence[Group]) -> str:
    axes = _accuracy_axes("sentences in the story")
    axes.bar([group.name for group in groups], [group.accuracy for group in groups], color=_BLUE)
    axes.tick_params(axis="x", labelsize="small", rotation=45 if len(groups) > 6 else 0)
    return _address(axes)


def calibration(groups: Sequence[Group]) -> str:
    axes = _accuracy_axes("score")
    most = max(group.questions for group in groups)
    axes.plot([0, 1], [0, 1], color=_GREY, linestyle=":", linewidth=1)
    axes.scatter(
        [group.mean_score for group in groups],
        [group.accuracy for group in groups],
        [12 + 160 * group.questions / most for group in groups],
        color=_BLUE,
        clip_on=False,
    )
    return _address(axes)


def _accuracy_axes(across: str) -> Axes:
    axes = Figure(figsize=(4, 2.7), layout="constrained").add_subplot()
    axes.set(xlabel=across, ylabel="accuracy", ylim=(0, 1.05))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _address(axes: Axes) -> str:
    svg = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
