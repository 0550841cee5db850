"""Values keep their marks, can be found within others, and are compared by what they mean."""

from itertools import pairwise

import pytest

import relnet
from relnet.data.examples import ExactMatch
from relnet.registry.migrations import read_tokeniser
from relnet.text.parts import places_of
from relnet.text.quantities import learn_decimal_mark, quantities
from relnet.text.tokeniser import Tokeniser
from relnet.text.values import Kind, kind_of
from tests.helpers.support import make_query

TOKENISER = Tokeniser()


def tokens(text):
    (one,) = make_query(text, "Who?").story
    return [one.text[start:end] for start, end in zip(one.starts, one.ends, strict=True)]


def size(text, mark="."):
    found = quantities(TOKENISER.tokenise(f"it is {text} now"), day_first=True, mark=mark)
    return [one.size for _, one in sorted(found.items())]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *(
            (one, one)
            for one in ("::1 fe80::2a", "../out.log ./a", "--force -rf .env", "1:2.0~rc1-1")
        ),
        ("java -verbose -no-color (-O2) -Xmx512m.", "java -verbose -no-color -O2 -Xmx512m"),
        ("-Ada left - well-known", "Ada left well-known"),
        ("std::cout -- done", "std cout done"),
        ("192.0.2.4:5123 db1:80 10:25", "192.0.2.4 5123 db1 80 10:25"),
        ("ada,GET,200,512", "ada GET 200 512"),
        ("1,2,3 and 1,000,000.5 or 4,50", "1 2 3 and 1,000,000.5 or 4,50"),
        ("900ms 1h30m 5GiB 1:30pm 3f2a 1st", "900 ms 1 h 30 m 5 GiB 1:30 pm 3f2a 1st"),
        ("Ada paid 45 kr. for it", "Ada paid 45 kr. for it"),
    ],
)
def test_tokens_of_values(text, expected):
    assert tokens(text) == expected.split()


@pytest.mark.parametrize("version", [2, 3, 4])
def test_scoring_tells_apart_values_that_differ_in_their_marks(version):
    metric = ExactMatch(read_tokeniser({"version": version}), unordered=False)
    values = ["::1", "1", "../out.log", "./out.log", "out.log", "--force", "force"]
    values += ["-verbose", "verbose"]

    assert len({metric.key((one,)) for one in values}) == len(values)
    assert metric.key(("Cellar.",)) == metric.key(("cellar",))


def test_an_ip_address_is_no_number_and_no_version():
    words = TOKENISER.tokenise("192.168.100.200 10.0.0.1 1.2.3 1.000.000.000").words

    assert list(map(kind_of, words)) == [Kind.ADDRESS, Kind.ADDRESS, Kind.VERSION, Kind.NUMBER]


@pytest.mark.parametrize(
    ("part", "whole", "firmly", "loosely"),
    [
        ("cve-2023-1234", "cve-2023-1234.patch", True, True),
        ("ord-7", "https://x.org/orders/ord-7?full", True, True),
        ("cve-2023-1234", "0001-cve-2023-1234-2.diff", False, True),
        ("1.2-1", "1.2-1+b1", False, True),
        ("box-17", "box-170", False, False),
        ("10.0.0.1", "10.0.0.1.5", False, False),
        ("10:25", "10:25:30", False, False),
    ],
)
def test_a_part_stands_between_separators(part, whole, firmly, loosely):
    assert [any(places_of(part, whole, loosely=one)) for one in (False, True)] == [firmly, loosely]


@pytest.mark.parametrize(
    "rising",
    [
        "20µs; 20ms; 900 ms; 1.250 s; 9.5s; 2 min; 1h; 1h 30m; 2 hours; 1d",
        "900 B; 1kB; 1 KiB; 1,250 kB; 2 MB; 5M; 1GiB; 2G",
        "-3; .25; .5; 1.250; 2; 1,250; 1,250.5",
        "12:05 am; 9am; 10:00:00.25; 10:00:00.5; 11:00 a.m.",
        "11am; 12:30 PM; 1:30 pm; 1:45\u202fpm; 14:00",
        "2026-03-01T10:00:00+02:00; 2026-03-01T09:00:00Z; 2026-03-01T05:00:00-05:00",
        "2026-03-02 00:30 +0200; 2026-03-01 23:00 UTC; 2026-03-01 23:00 UTC-1",
        "31 Dec 2023; Jan 5, 2024; 03/02/2024; 2024-03-01",
    ],
)
def test_values_are_ordered_by_their_meaning(rising):
    sizes = list(map(size, rising.split("; ")))

    assert all(sizes)
    assert [a < b for a, b in pairwise(sizes)] == [True] * (len(sizes) - 1)


@pytest.mark.parametrize(
    ("numbers", "mark"),
    [
        ("9.5", "."),
        ("1,000,000", "."),
        ("4,50", ","),
        ("1.000,5", ","),
        ("7", ""),
        ("9.5 4,50", ""),
    ],
)
def test_the_other_numbers_say_whether_a_point_marks_decimals(numbers, mark):
    assert learn_decimal_mark(["1.250", *numbers.split()]) == mark
    assert size("1.250", mark) == [(1.25 if mark == "." else 1250,)]


@pytest.mark.parametrize(
    ("context", "answer", "warning"),
    [
        ("It took 1.250 s.", "slow", "whether '1.250' has decimals"),
        ("It took 1.250 s or 9.5 s.", "slow", None),
        ("Ada is in the garden.", ["garden", "the garden"], "name the field 'answers'"),
        ("Ada has a key and a map.", ["key", "map"], None),
    ],
)
def test_data_that_may_be_misread_gets_a_warning(context, answer, warning):
    found = relnet.check_data([{"context": context, "question": "What?", "answer": answer}])

    assert [warning in one for one in found.warnings] == ([True] if warning else [])
