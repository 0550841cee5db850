"""Training rules and a network together, and deciding which of them answers what."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from msgspec import structs

from relnet.answerer import Answerer
from relnet.answering.marking import mark
from relnet.answering.ruled import RuledAnswerer
from relnet.answering.unfitted import describe_unfitted, find_unfitted
from relnet.config import TrainConfig
from relnet.data.examples import Dataset, Example, excluding
from relnet.intervals import interval
from relnet.networks.fitting import Fitted, Fitting
from relnet.networks.training.loop import seeded
from relnet.rules.learning.inheriting import overlaid, taught, tests_of
from relnet.rules.learning.learner import MAX_OTHERS, Learner, fits_enough
from relnet.rules.routing import Router
from relnet.rules.rule import NetworkRole, Rule, RuleSet, named_apart
from relnet.rules.wordings import Key, key_of
from relnet.text.choices import Choices
from relnet.text.prose import is_prose

FitNetwork = Callable[[Dataset, TrainConfig, Fitting], Fitted]

_FEW_LABELS = 500  # Too few to spare a tenth, or for a network to learn what a rule can.
_MIN_COMPARED = 10  # Validation questions, before a tie between the two means anything.
_CLEAR_LEAD = 3  # In validation questions.
_NEARLY_ALL = 0.7  # The share of labels with a rule, from which the network learns only the others.


def fit(
    dataset: Dataset,
    config: TrainConfig,
    fitting: Fitting,
    fit_network: FitNetwork,
    untrained: Callable[[Dataset, TrainConfig], Answerer],
    written: Sequence[Rule],
) -> Fitted:
    """No training label has the wording of a `written` rule."""
    parent = fitting.parent.rule_set if isinstance(fitting.parent, RuledAnswerer) else RuleSet()
    if parent.network in ("brief", "none"):  # Its weights are no better a start than random ones.
        fitting = replace(fitting, parent=None)
    is_few, choices = len(dataset.train) < _FEW_LABELS, Choices(dataset.choices, dataset.tokeniser)
    # A question with choices is the network's, since a rule knows nothing of the list.
    listed = [one for one in (*dataset.train, *dataset.valid) if choices.find(one.query.question)]
    if not (written or parent.rules or excluding(dataset.train, listed)):
        return fit_network(dataset, config, fitting)
    first = whole = RuleSet(tuple(written))
    if not config.no_rules:
        first, whole = _learn(dataset, parent, written, refits=is_few and bool(dataset.holdouts))
    train, valid = (_unruled(whole, own) for own in (dataset.train, dataset.valid))
    with seeded(config.seed, fitting.hardware.device):
        unruled = [] if config.no_rules else excluding([*train, *valid], listed)
        found = find_unfitted(
            unruled, whole, config.model.window, lambda: untrained(dataset, config)
        )
    unfitted = [one for own in found.values() for one in own]
    warnings = [describe_unfitted(found)] if found else []
    for warning in warnings:
        fitting.warn(warning)
    if not (first.rules or unfitted):
        return fit_network(dataset, config, fitting)
    train, valid = (excluding(own, unfitted) for own in (train, valid))
    learnt = [rule for rule in whole.rules if not rule.is_written]
    is_needless = (is_few or not all(one.looks_up for one in learnt)) if learnt else bool(unfitted)
    role: NetworkRole = "whole"
    if is_needless and not (config.epochs or fitting.parent or listed):
        is_mostly_ruled = len(train) <= (1 - _NEARLY_ALL) * len(dataset.train)
        role = "brief" if not (train and whole.others) else "rest" if is_mostly_ruled else "whole"
    own = replace(
        dataset, valid=_unruled(RuleSet(tuple(written)), dataset.valid) or dataset.train[:1]
    )
    if role == "whole" and not config.epochs:
        kept = excluding(own.train, unfitted) or own.train
        own = replace(own, train=kept, valid=excluding(own.valid, unfitted) or kept[:1])
    elif role == "brief":
        own = replace(own, train=own.train[:_FEW_LABELS], valid=own.valid[:_FEW_LABELS])
    elif role == "rest":
        own = replace(own, train=train, valid=valid or train[:1])
    fitted = fit_network(own, replace(config, epochs=1) if role == "brief" else config, fitting)
    dropped = _outdone(RuledAnswerer(fitted.model, first), own) if role == "whole" else set()
    for exact in (Router(first).exact, Router(whole).exact) if listed else ():
        routes = (exact(text)[1] for text in {one.query.question.text for one in listed})
        dropped |= {key_of(one) for route in routes if route for one in route.rule.wordings}
    dropped -= {key_of(one) for rule in written for one in rule.wordings}

    def in_front(rule_set: RuleSet) -> Answerer:
        rule_set = structs.replace(_without(rule_set, dropped), network=role)
        return RuledAnswerer(fitted.model, rule_set) if rule_set.rules else fitted.model

    model = in_front(whole)
    held_out = in_front(first) if whole is not first and model is not fitted.model else None
    fitted = fitted._replace(model=model, is_brief=role == "brief", held_out=held_out)
    return fitted._replace(unfitted=unfitted, warnings=warnings)


def _learn(
    dataset: Dataset, parent: RuleSet, written: Sequence[Rule], *, refits: bool
) -> tuple[RuleSet, RuleSet]:
    """Return the rules from training's labels, and if it `refits`, from validation's as well.

    A parent's rule stays until labels speak against it. With all of its own, it is relearnt.
    """
    metric = replace(dataset.metric, unordered=True)
    every = [*dataset.train, *(_unruled(RuleSet(tuple(written)), dataset.valid) if refits else ())]
    kept, spare = list[Rule](), list[Rule]()
    for rule in overlaid(written, [x for x in parent.rules if not x.is_written])[len(written) :]:
        own = taught(rule, tests := tests_of(rule, every, metric, parent.date_order), metric)
        is_upheld = len(tests) < rule.labels and own.fitted == rule.fitted + len(tests)
        if is_upheld or fits_enough(own.labels, own.labels - own.fitted):
            (kept if is_upheld else spare).append(own)
    left = _unruled(RuleSet(tuple(kept)), every)
    learner = Learner(left, metric, dataset.fields.values())

    def together(learnt: RuleSet) -> RuleSet:
        rules = tuple(named_apart([*written, *overlaid([*kept, *learnt.rules], spare)]))
        ruled = {key_of(one) for rule in rules for one in rule.wordings}
        others = {key_of(x): x for x in (*parent.others, *learnt.others) if key_of(x) not in ruled}
        order = learnt.date_order if left else parent.date_order
        return RuleSet(rules, tuple(others.values())[:MAX_OTHERS], date_order=order)

    first = together(learner.learn(held_out=dataset.valid))
    return first, together(learner.learn()) if refits and first.rules else first


def _unruled(rule_set: RuleSet, examples: Sequence[Example]) -> list[Example]:
    exact = Router(rule_set).exact
    return [one for one in examples if not (rule_set.rules and exact(one.query.question.text)[1])]


def _outdone(model: RuledAnswerer, dataset: Dataset) -> set[Key]:
    """Return the wordings that the network answers better, in validation.

    It also wins a tie where a rule only looks something up, since it can follow new phrasing, or
    fits a smaller share of its own labels than the network does of validation's. In prose, a rule
    that looks something up must be clearly better: some word always fits a few labels by chance.
    """
    network, ruled = (mark(one, dataset.valid, dataset.metric) for one in (model.reference, model))
    asked = defaultdict[Rule, list[int]](list)
    for at, example in enumerate(dataset.valid):
        if route := model.route(example.query):
            asked[route.rule].append(at)
    keys, first = set[Key](), network.correct[:_FEW_LABELS]
    is_flawless = len(first) >= _MIN_COMPARED and all(first)
    is_free = is_prose(one.query.story for one in dataset.train)
    for rule in model.rule_set.rules:
        places = asked[rule]
        lead = sum(network.correct[at] - ruled.correct[at] for at in places)
        is_proven = is_flawless or len(places) >= _MIN_COMPARED
        is_rough = rule.fitted < rule.labels * interval(network.accuracy, len(dataset.valid))[0]
        is_doubtful = is_free and rule.looks_up and -lead < _CLEAR_LEAD
        if (
            lead > 0
            or is_doubtful
            or (lead == 0 and (is_rough or (rule.looks_up and is_proven and places)))
        ):
            keys.update(map(key_of, rule.wordings))
    return keys


def _without(rule_set: RuleSet, keys: Collection[Key]) -> RuleSet:
    gone = [rule for rule in rule_set.rules if any(key_of(one) in keys for one in rule.wordings)]
    return structs.replace(
        rule_set,
        rules=tuple(rule for rule in rule_set.rules if rule not in gone),
        others=(*rule_set.others, *(one for rule in gone for one in rule.wordings)),
    )
