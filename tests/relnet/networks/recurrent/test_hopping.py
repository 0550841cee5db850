"""Choosing the sentences for two hops in a long log, after training on short ones."""

import random

import pytest

from benchmarks.two_hops import records
from relnet.data.records import RecordParser
from relnet.networks.recurrent.selection.learning import learn_selector

parser = RecordParser()


@pytest.fixture(scope="module")
def selector():
    draw = random.Random(0)
    short = (one for _ in range(300) for one in records(draw, 10, 3, 1))
    return learn_selector(
        [(parser.query(x["context"], x["question"]), [x["answer"]]) for x in short], 40
    )[0]


@pytest.mark.parametrize("numbered", [False, True])
def test_the_holders_address_is_read_and_few_of_other_peoples_dealings(selector, numbered):
    for record in records(random.Random(1), 1_500, 150, 10, numbered=numbered):
        thing = record["question"].split()[-1].rstrip("?")

        read = [
            x.text
            for x in selector.select(parser.query(record["context"], record["question"])).sentences
        ]

        assert any(f" {record['answer']}" in one for one in read)
        assert sum("KIT-" in one and thing not in one for one in read) <= len(read) // 4
