"""An archive's model card, made from its recorded results."""

from relnet.archive import Description
from relnet.config import ModelName


def model_card(description: Description) -> str:
    data, training = description.data, description.training
    rows = {
        "Version": description.version,
        "Model": f"{description.model}, relnet {description.relnet_version}",
        "Data": data["source"],
        "Data SHA-256": data["sha256"],
        "Training questions": data["train"],
        "Validation accuracy": _score(description.metrics["valid_accuracy"], data["valid"]),
        "Test accuracy": _score(description.metrics["test_accuracy"], data["test"]),
        "List answers": "scored as sets" if description.unordered_answers else "scored in order",
        "Letter case": "kept" if description.spec.get("keep_case") else "ignored",
        "Seed": training["settings"]["seed"],
        "Epoch kept": f"{training['best_epoch']} of {len(training['epochs'])}",
        "Trained on": training["hardware"],
    }
    lines = [
        f"# {description.task}",
        "",
        "A Relation Network (Santoro et al., 2017) that answers questions about a story.",
        "",
        "| | |",
        "| --- | --- |",
        *(f"| {name} | {_as_text(value)} |" for name, value in rows.items()),
        "",
        "## Limits",
        "",
        *(f"- {limit}" for limit in _limits(description)),
    ]
    return "\n".join(lines) + "\n"


def _limits(description: Description) -> list[str]:
    spec, words = description.spec, len(description.spec["vocabulary"])
    if description.model == ModelName.RECURRENT:
        limits = [
            f"It reads a story's latest {spec['window']} sentences.",
            f"It knows {words} words. It can match and copy others, but not tell what they mean.",
            f"An answer's items are copied from the story, or are among {len(spec['classes'])} "
            "seen in training.",
            "It can be sure and wrong about sentences or names shaped unlike those of training.",
        ]
    else:
        limits = [
            f"It reads a story's latest {spec['sizes']['story_len']} sentences.",
            f"It knows {words} words, and cannot tell any others apart.",
            f"It gives one of the {len(spec['answers'])} answers seen in training.",
        ]
    if not description.calibration:
        return [*limits, "Its score is a softmax probability, and is not calibrated."]
    return [*limits, "Its score is calibrated for questions like those of the validation data."]


def _score(accuracy: float | None, questions: int) -> str:
    return "not measured" if accuracy is None else f"{accuracy:.1%} of {questions} questions"


def _as_text(value: object) -> str:
    """File names are the user's text, and must not become Markdown or HTML."""
    line = " ".join(str(value).split())
    return "".join(f"\\{char}" if char in "\\`*_[]<>|&" else char for char in line)
