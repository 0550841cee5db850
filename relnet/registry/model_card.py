"""An archive's model card, made from its recorded results."""

from collections.abc import Sequence

from relnet.data.examples import Holdout
from relnet.intervals import describe_accuracy
from relnet.registry.description import Description


def model_card(description: Description, limits: list[str], rules: Sequence[object] = ()) -> str:
    """`limits` and `rules` are the model's own, from its `Answerer`."""
    data, training = description.data, description.training
    holdouts = " or ".join(sorted(set(data["holdouts"].values())))
    rows = {
        "Version": description.version,
        "Model": f"{description.model}, relnet {description.relnet_version}",
        "Encoder": training["settings"].get("encoder") or "none",
        **({"Started from": description.parent} if description.parent else {}),
        "Data": data["source"],
        "Data SHA-256": data["sha256"],
        "Training questions": data["train"],
        "Validation accuracy": _score(description.metrics["valid_accuracy"], data["valid"]),
        **({"Set aside for validation": _held_out(holdouts)} if holdouts else {}),
        "Test accuracy": _score(description.metrics["test_accuracy"], data["test"]),
        **({"Fields": ", ".join(description.fields)} if description.fields else {}),
        "List answers": _list_rule(description),
        "Letter case": "kept" if description.tokeniser.keep_case else "ignored",
        **({"An entry starts with": start} if (start := description.tokeniser.entry_start) else {}),
    }
    about = "Rules in SQL, which answer questions about a story."
    if training["epochs"]:
        about = "A Relation Network (Santoro et al., 2017) that answers questions about a story."
        rows |= {
            "Seed": training["settings"]["seed"],
            "Epoch kept": f"{training['best_epoch']} of {len(training['epochs'])}",
            "Trained on": training["hardware"],
        }
    lines = [
        f"# {description.task}",
        "",
        about,
        "",
        "| | |",
        "| --- | --- |",
        *(f"| {name} | {_as_text(value)} |" for name, value in rows.items()),
        "",
        *_tasks(description),
        *(["## Rules", "", *(f"- {_as_text(rule)}" for rule in rules), ""] if rules else []),
        "## Limits",
        "",
        *(f"- {limit}" for limit in limits),
        "- Its score is calibrated for questions like those of the validation data."
        if description.calibration
        else "- Its score is a softmax probability, and is not calibrated.",
    ]
    if description.warnings:
        lines += ["", "## Warnings", "", *(f"- {_as_text(one)}" for one in description.warnings)]
    return "\n".join(lines) + "\n"


def _held_out(holdouts: str) -> str:
    return "half of people's labels" if holdouts == Holdout.PEOPLE else f"a tenth of the {holdouts}"


def _tasks(description: Description) -> list[str]:
    rows = [
        f"| {_as_text(task)} | {own['train']} | {_score(own['valid_accuracy'], own['valid'])} "
        f"| {_score(own['test_accuracy'], own['test'])} |"
        for task, own in description.task_metrics.items()
    ]
    header = ["| Task | Training questions | Validation | Test |", "| --- | ---: | --- | --- |"]
    about = "One model answers them all, and is not told which task a question belongs to."
    return ["## Tasks", "", about, "", *header, *rows, ""] if rows else []


def _list_rule(description: Description) -> str:
    if description.unordered_answers:
        return "scored as sets"
    sets = [task for task, own in description.task_metrics.items() if own["unordered_answers"]]
    return "scored in order" + (f", but as sets in {', '.join(sets)}" if sets else "")


def _score(accuracy: float | None, questions: int) -> str:
    return "not measured" if accuracy is None else describe_accuracy(accuracy, questions)


def _as_text(value: object) -> str:
    """File names are the user's text, and must not become Markdown or HTML."""
    line = " ".join(str(value).split())
    return "".join(f"\\{char}" if char in "\\`*_[]<>|&" else char for char in line)
