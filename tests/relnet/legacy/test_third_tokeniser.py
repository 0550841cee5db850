"""Archives from before long flags kept their dash still read them without it."""

import pytest

import relnet
from relnet.registry.migrations import read_tokeniser
from tests.helpers.support import ENTRIES_STORE, LEARNT_STORE


def test_its_network_keeps_the_tokens_that_it_was_trained_on():
    tokeniser = relnet.load(ENTRIES_STORE, "incidents").archive.description.tokeniser
    text = "Acme Ltd. ran -verbose -rf --force -O2"

    for sentence in (tokeniser.tokenise(text), tokeniser.lazily(text, 0, len(text))):
        assert sentence.words == ("acme", "ltd", "ran", "verbose", "-rf", "--force", "o2")
        assert text[sentence.starts[3] : sentence.ends[3]] == "verbose"
    assert tokeniser == read_tokeniser({"version": 3})


@pytest.mark.parametrize("name", ["-verbose", "verbose"])
def test_its_rules_still_find_a_flag_that_a_question_names(name):
    line = "Apr 25 05:03:41 gate sshd[2974]: Failed password for {} from {} port 14357 ssh2"
    log = [line.format("-verbose", "192.0.2.7"), line.format("emil", "192.0.2.8")]

    reply = relnet.load(LEARNT_STORE, "log").ask(log, f"Where did {name} last fail from?")

    assert (reply.answer, reply.method) == ("192.0.2.7", "rule")
