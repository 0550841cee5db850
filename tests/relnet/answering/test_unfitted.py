"""Labels that no rule fits, and that the network cannot learn either."""

import random
from dataclasses import replace

import pytest

import relnet
from relnet.answering import catalogue
from relnet.answering.unfitted import find_unfitted
from relnet.data.examples import Dataset
from relnet.rules.rule import RuleSet
from tests.helpers import support
from tests.helpers.files import write
from tests.helpers.rules import examples

USERS = ["ada", "bo", "cy", "dara"]


def log(seed, lines):
    rng = random.Random(seed)
    return [
        f"10:{at // 60:02}:{at % 60:02} {rng.choice(USERS)} read doc-{rng.randrange(10**5)}"
        for at in range(lines)
    ]


def labels(answer, lines, question="What does {} owe?", count=12):
    """`answer` is given the record's number and its log."""
    return [
        {"context": (own := log(at, lines)), "question": question.format(USERS[at % 4])}
        | {"answer": answer(at, own)}
        for at in range(count)
    ]


def worked_out(at, log):
    return str(random.Random(at).randrange(200, 9_000))


@pytest.mark.slow
def test_train_says_first_that_no_rule_fits_and_prints_one_that_it_then_takes(tmp_path):
    write(tmp_path / "owed.jsonl", labels(worked_out, 50))

    said = support.relnet("train", "--data", "owed.jsonl", "--no-promote", cwd=tmp_path).stderr

    assert said.index("no rule fits 'What does {A} owe?'") < said.index("epoch 1,")
    assert "relnet train --rules rules.toml" in said
    assert said.count("[[rule]]") == 1
    assert not any(one in said for one in ("epoch 2", "spell labels", "--window", "more labels"))
    (tmp_path / "rules.toml").write_text(said[said.index("[[rule]]") : said.index("owed: epoch")])
    written = relnet.train(rules=tmp_path / "rules.toml")
    assert written.ask(["10:00 bo read a", "10:01 cy read b"], "What does bo owe?").answer == "1"


def test_the_network_learns_only_the_other_labels_and_the_archive_warns_first(monkeypatch):
    trained_on, fit = set(), catalogue._fit_network

    def briefly(dataset, config, fitting):
        trained_on.update(one.query.question.text for one in (*dataset.train, *dataset.valid))
        return fit(dataset, replace(config, epochs=1), fitting)

    monkeypatch.setattr(catalogue, "_fit_network", briefly)
    moods = labels(lambda at, log: "abc"[at % 3], 5, "How is it?")
    model = relnet.train([*labels(worked_out, 50), *moods], valid=labels(worked_out, 50) + moods)

    first, *others = model.archive.description.warnings
    assert trained_on == {"How is it?"}
    assert first.startswith("no rule fits 'What does {A} owe?'")
    assert not any("can never be given" in one for one in others)


@pytest.mark.parametrize(
    ("answer", "lines", "is_unfitted"),
    [
        pytest.param(worked_out, 5, True, id="sums of a short story"),
        pytest.param(lambda at, log: str(70 + at % 2), 200, True, id="counts of a long log"),
        pytest.param(lambda at, log: log[at].split()[-1], 200, True, id="unread quotes"),
        pytest.param(lambda at, log: [["a", "1"], ["b", "2"]], 5, True, id="tables"),
        pytest.param(lambda at, log: str(70 + at % 2), 5, False, id="a few numbers that recur"),
        pytest.param(lambda at, log: ["one", "two"][at % 2], 200, False, id="counts in words"),
        pytest.param(lambda at, log: log[-1].split()[-1], 200, False, id="quotes that are read"),
        pytest.param(lambda at, log: f"word{at}", 5, False, id="misspelt labels"),
    ],
)
def test_only_labels_that_the_network_cannot_learn_need_a_rule(answer, lines, is_unfitted):
    own = examples(labels(answer, lines, "And?"))
    dataset, config = Dataset(source="", train=own, valid=()), support.configured()

    found = find_unfitted(own, RuleSet(), 40, lambda: catalogue.untrained(dataset, config))

    assert [one.text for one in found] == ["And?"] * is_unfitted
