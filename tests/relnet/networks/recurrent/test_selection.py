"""Which sentences of a long story are read. No network is involved."""

import random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relnet.data.records import RecordParser
from relnet.networks.recurrent.selection.learning import learn_selector
from relnet.networks.recurrent.selection.selector import Selector
from tests.helpers.long_stories import PEOPLE, PLACES, THINGS, events, prose
from tests.helpers.support import make_query

WINDOW = 12


def example(rng):
    (person, other), (place, elsewhere) = rng.sample(PEOPLE, 2), rng.sample(PLACES, 2)
    thing = rng.choice(THINGS)
    taking = [f"{person} took the {thing}."]
    if rng.random() < 0.3:
        parts = [[*taking, f"Then she ran to the {place}."]]
    else:
        parts = [taking, [f"{person} walked to the {place}."]]
    parts.append([f"{other} walked to the {elsewhere}."])
    story = [sentence for part in rng.sample(parts, len(parts)) for sentence in part]
    return story, f"Where is the {thing}?", (place,)


def mixed(rng, story, filler):
    order = rng.sample([0] * len(story) + [1] * len(filler), len(story) + len(filler))
    sources = iter(story), iter(filler)
    return [next(sources[which]) for which in order]


def learn(noise=0):
    rng, parser = random.Random(0), RecordParser()
    made = (example(rng) for _ in range(300))
    pairs = [(parser.query(mixed(rng, s, prose(rng, noise)), q), a) for s, q, a in made]
    return learn_selector(pairs, WINDOW)[0]


@pytest.fixture(scope="module")
def selector():
    return learn()


def read(selector, story, question="Where is the lamp?"):
    return [sentence.text for sentence in selector.select(make_query(story, question)).sentences]


FACTS = ["Ada took the lamp.", "Ada walked to the museum."]


def test_a_story_within_the_window_is_read_whole(selector):
    story = prose(random.Random(1), WINDOW)

    assert read(selector, story) == story


@pytest.mark.parametrize("training_noise", [0, 40])
@pytest.mark.slow
def test_prose_is_left_out_even_where_it_names_the_subject(training_noise):
    rng = random.Random(1)

    assert read(learn(training_noise), mixed(rng, FACTS, prose(rng, 500))) == FACTS


def test_new_names_of_any_length_are_not_taken_for_prose(selector):
    rng = random.Random(1)
    facts = ["Ana de la Cruz took the violin.", "Ana de la Cruz walked to the Old Mill."]

    assert read(selector, mixed(rng, facts, prose(rng, 200)), "Where is the violin?") == facts


def test_new_wording_is_still_read_in_a_story_without_prose(selector):
    facts = ["Ada took the lamp.", "Ada then made for the museum."]

    assert set(facts) <= set(read(selector, [*facts, *events(random.Random(1), 100)]))


def test_a_shared_name_leads_on_to_the_sentence_with_the_answer(selector):
    rng = random.Random(1)

    assert set(FACTS) <= set(read(selector, mixed(rng, FACTS, events(rng, 2_000))))


def test_a_name_of_two_words_is_not_confused_with_those_that_share_one(selector):
    facts = ["Ada Berg took the lamp.", "Ada Berg walked to the museum."]
    others = ["Ada Ito walked to the market.", "Chen Berg walked to the station."] * 50

    assert set(facts) <= set(read(selector, [facts[0], *others, facts[1], *others]))


def test_a_pronoun_is_read_with_the_sentence_before_it(selector):
    rng, facts = random.Random(1), ["Ada took the lamp.", "Then she ran to the museum."]
    story = [*events(rng, 50), *facts, *events(rng, 50)]

    assert "she" in selector.pronouns.cues
    for question in ("Where is the lamp?", "Who is in the museum with the lamp?"):
        chosen = read(selector, story, question)
        assert chosen[chosen.index(facts[0]) + 1] == facts[1]


def test_an_excerpt_knows_when_it_lacks_mentions_of_the_subject(selector):
    def lacks(mentions):
        story = ["Ada took the lamp."] * mentions + events(random.Random(1), 50)
        return selector.select(make_query(story, "Where is the lamp?")).may_lack_facts

    assert [lacks(n) for n in (0, 2, WINDOW - 2, WINDOW + 1)] == [True, False, False, True]


def test_free_text_has_no_background_and_is_searched_by_its_words():
    rng = random.Random(0)
    stories = [prose(rng, 5) for _ in range(200)]
    pairs = [(make_query(story, f"{story[0].split()[2]}?"), ("x",)) for story in stories]
    selector, story = learn_selector(pairs, WINDOW)[0], prose(rng, 300)

    assert selector.background is None
    assert story[7] in read(selector, story, f"What of {story[7].split()[3]}?")


def test_a_selector_reads_the_same_after_being_stored(selector):
    stored, rng = msgspec.convert(msgspec.to_builtins(selector), Selector), random.Random(1)
    story = mixed(rng, FACTS, events(rng, 100) + prose(rng, 100))

    assert stored == selector
    assert read(stored, story) == read(selector, story)


@given(st.randoms(use_true_random=False), st.integers(1, 80), st.integers(0, 3))
def test_what_is_read_does_not_depend_on_what_the_story_later_gains(selector, rng, cut, seed):
    source = random.Random(seed)
    story = [sentence for _ in range(15) for sentence in example(source)[0]]
    story = mixed(source, story, prose(source, rng.choice([0, 5, 60])))
    parser, question = RecordParser(), f"Where is the {rng.choice(THINGS)}?"
    early, late = parser.query(story[:cut], question), parser.query(story, question)
    selector.select(late)

    indices = list(selector.select(early).indices)

    assert early.story.log is late.story.log
    assert indices == list(selector.select(make_query(story[:cut], question)).indices)
    assert 1 <= len(indices) <= WINDOW
    assert indices == sorted(set(indices))
    assert indices[-1] < cut
