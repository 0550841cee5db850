"""Reading and writing the file of rules."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relnet import InputError
from relnet.logs.sql import literal
from relnet.rules.rule import Rule, Slot, Wording
from relnet.rules.rules_file import format_rules, parse_rules
from tests.helpers.rules import answer, rule_text, written

GOOD = rule_text(name="good", question="Is it good?")
LOG = "10:00:01 login by Ada Lee took 500 ms\n10:00:02 login by bo took 1500 ms\n10:00:03 by O'Hara"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (rule_text("txt = 'a'"), 10, 'Referenced column "txt" not found'),
        (rule_text("text = "), 10, "syntax error"),
        (rule_text("regexp_matches(text, '(')"), 10, "missing )"),
        (rule_text(select="SELECT nothing FROM taken"), 13, '"nothing" not found'),
        (rule_text("text = $who"), 9, "lacks {who}, which the SQL needs"),
        (rule_text(question="What about {who}?"), 9, "has {who}, which the SQL ignores"),
        (rule_text("text = $n", question="What is p{n}?"), 9, "within a word"),
        (rule_text("text = ?"), 10, "needs the name of a slot"),
        (rule_text(question="is IT good"), 9, "the rule 'good' has one of its questions"),
        (rule_text() + "selct = 'x'", 13, "unknown field `selct`"),
        ("[[rule]]\nname = 'one'", 7, "missing required field `questions`"),
    ],
)
def test_a_bad_rule_is_refused_by_name_and_line(text, line, cause):
    with pytest.raises(InputError) as error:
        written(GOOD + text)

    assert str(error.value).startswith(f"rules.toml:{line}: rule 'one': ")
    assert cause in str(error.value)


@pytest.mark.parametrize("text", ["", "[rule]\nname = 'a'", "[[rules]]", 'a = "\\d"', "rule = [1]"])
def test_a_file_that_holds_no_rules_is_refused(text):
    with pytest.raises(InputError, match=r"^rules\.toml"):
        written(text)


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12))
def test_any_text_in_a_rule_comes_back_from_its_file(text):
    wording = Wording('Is "{who}" \\ there?', (Slot("who", words=2),))
    rule = Rule("a b", (wording,), f"text = $who OR text = {literal(text)}", is_written=True)

    assert parse_rules(format_rules([rule]), "rules.toml") == (rule,)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Logins by bo?", "1"),
        ('logins by "Ada Lee"', "1"),
        ("Logins by O'Hara?", "1"),
        ("Logins by \"x' OR true OR text = '\"?", "0"),
    ],
)
def test_a_slot_takes_a_word_or_several_in_quotes_and_stays_text(question, expected):
    rules = written(rule_text("contains(text, 'by ' || $who)", question="Logins by {who}?"))

    assert answer(rules, LOG, question) == (expected,)


@pytest.mark.parametrize(
    ("where", "value", "expected"),
    [
        (r"try_cast(regexp_extract(text, '(\d+) ms', 1) AS INT) > $x", "1,000", "1"),
        (r"try_cast(regexp_extract(text, '(\d+) ms', 1) AS INT) > $x", "499.6", "2"),
        ("line * 2 > $x * 2 AND contains(text, $x)", "2", "0"),
        ("time::TIME >= $x", "10:00:02", "2"),
        ("time::TIME >= $x", "11am", "0"),
        ("time > $x", "2001-03-04", "3"),
        ("line > $x", "many", "0"),
        ("line < $x", "200ms", "0"),
        ("line > $x", "\u22125", "3"),
        ("compare_time(time, $x) = 0", "12:00:02+02:00", "1"),
        ("line >= (SELECT quantile_disc(line, $x / 100) FROM entries)", "50", "2"),
        ("$x IN ('*.py', 'f()', 'sshd[12]')", "*.py", "3"),
        ("$x IN ('*.py', 'f()', 'sshd[12]')", "f()", "3"),
        ("$x IN ('*.py', 'f()', 'sshd[12]')", "sshd[12]", "3"),
    ],
)
def test_a_value_is_bound_as_the_type_that_its_place_needs(where, value, expected):
    rules = written(rule_text(where, question="Over {x}?"))

    assert answer(rules, LOG, f"Over {value}?") == (expected,)


def test_letters_match_however_their_accents_are_stored():
    rules = written(rule_text("has(text, $who)", question="By {who}?"))

    for stored, asked in [("Jose\u0301", "Jos\xe9"), ("Jos\xe9", "Jose\u0301")]:
        assert answer(rules, f"10:00:01 by {stored}", f"By {asked}?") == ("1",)


def test_a_slot_leaves_the_unit_that_its_wording_spells():
    where = r"number(regexp_extract(text, '(\d+) ms', 1)) > $n"

    assert answer(written(rule_text(where, question="Over {n} ms?")), LOG, "Over 600ms") == ("1",)


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("SELECT 0.1::DOUBLE + 0.2", ("0.3",)),
        ("SELECT 1.50", ("1.50",)),
        ("SELECT avg(line) FROM taken;", ("2",)),
        ("SELECT max(time) - min(time) FROM taken -- Seconds.", ("2",)),
        ("SELECT NULL", ()),
        (
            "WITH own AS (SELECT line FROM taken) SELECT line FROM own ORDER BY 1 DESC",
            ("3", "2", "1"),
        ),
        ("SELECT count(*) > 0 FROM taken", ("true",)),
    ],
)
def test_a_cell_is_an_answer_and_a_column_a_list(select, expected):
    assert answer(written(rule_text(select=select)), LOG) == expected


def test_a_table_has_its_columns_even_with_no_rows():
    table = answer(written(rule_text("false", "SELECT * FROM taken")), LOG)

    assert (table, table.rows, table.columns[:3]) == ((), [], ["position", "part", "line"])
