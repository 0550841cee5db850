"""Models that have rules and no network, which take no time to make."""

from relnet.answering.no_network import NoNetwork
from relnet.answering.ruled import RuledAnswerer
from relnet.data.examples import ExactMatch
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from relnet.rules.learning.learner import Learner
from relnet.rules.rule import RuleSet
from relnet.rules.rules_file import parse_rules
from relnet.text.tokeniser import Tokeniser

METRIC = ExactMatch(Tokeniser(), unordered=False)


def examples(records, *, labelled=True):
    return read_source(records, "records", RecordParser(Tokeniser(), labelled=labelled))


def learn(records):
    return Learner(examples(records), METRIC).learn()


def rule_text(where="true", select=None, question="What about it?", name="one"):
    select = f"select = '''\n{select}\n'''\n" if select else ""
    head = f"[[rule]]\nname = '{name}'\nquestions = ['{question}']"
    return f"{head}\nwhere = '''\n{where}\n'''\n{select}"


def written(text):
    return RuleSet(parse_rules(text, "rules.toml"), network="none")


def given(rule_set, records):
    """Return each record's candidates."""
    model = RuledAnswerer(NoNetwork(Tokeniser()), rule_set)
    excerpts = model.read(one.query for one in examples(records, labelled=False))
    return model.answer(excerpts, 1, unordered=False, explain=True)


def answer(rule_set, context, question="What about it?"):
    return given(rule_set, [{"context": context, "question": question}])[0].answers[0]
