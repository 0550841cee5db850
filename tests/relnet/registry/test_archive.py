import contextlib
import dataclasses
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import relnet
from relnet.answering.predictor import Predictor
from relnet.data.generator import generate
from relnet.errors import ArchiveError
from relnet.registry.archive import Archive
from relnet.registry.model_card import model_card
from relnet.registry.store import open_store
from tests.helpers.archives import members_of, with_fields, zipped
from tests.helpers.support import FORMAT_1_STORE, STORY, make_query

STORE = open_store(str(FORMAT_1_STORE))


@pytest.fixture(scope="module")
def archive():
    return STORE.load("demo-where")


@pytest.fixture(scope="module")
def predictor(archive):
    return Predictor(archive)


def test_an_archive_holds_only_data_and_survives_packing(archive):
    members = members_of(archive)

    assert set(members) == {
        "MAR-INF/MANIFEST.json",
        "model-config.yaml",
        "relnet.json",
        "weights.safetensors",
        "MODEL_CARD.md",
    }
    assert Archive.unpack(zipped(members)) == archive


def test_an_archive_holds_any_named_files_and_finds_one_that_is_changed_or_gone(archive):
    wider = archive.with_files({"rules/count.json": b"[]"})
    members = members_of(wider)

    assert Archive.unpack(zipped(members)).contents["rules/count.json"] == b"[]"
    with pytest.raises(ArchiveError, match=r"'rules/count\.json' has changed"):
        Archive.unpack(zipped(members | {"rules/count.json": b"[1]"}))
    del members["rules/count.json"]
    with pytest.raises(ArchiveError, match=r"'rules/count\.json' is missing"):
        Archive.unpack(zipped(members))


def test_unknown_fields_are_ignored(archive):
    assert Archive.unpack(with_fields(archive, added_later=1)) == archive


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format": 99}, "has format 99 .* upgrade relnet"),
        ({"model": "future"}, "'future' model.* upgrade relnet"),
        ({"spec": None}, "Expected `object`"),
        ({"spec": {}}, "damaged"),
        ({"format": 1, "spec": {}}, "not of format 1"),
        ({"format": 0}, "not of format 0"),
        ({"tokeniser": {"version": 5}}, "upgrade relnet"),
        ({"calibration": {"temperature": "warm"}}, "damaged"),
    ],
)
def test_an_archive_that_cannot_be_understood_says_why(archive, fields, cause):
    with pytest.raises(ArchiveError, match=cause):
        Predictor(Archive.unpack(with_fields(archive, **fields)))


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d["spec"]["sizes"].update(heads=8),
        lambda d: d["spec"].update(encoder="some"),
        lambda d: d["spec"]["features"]["names"].append("rhyme"),
        lambda d: d["tokeniser"].update(version=99),
        lambda d: d["selector"].update(method="oracle"),
        lambda d: d["selector"].update(hops=3),
        lambda d: d.update(model="future"),
    ],
)
def test_what_a_later_release_adds_to_a_model_is_refused_as_newer_and_not_as_damaged(change):
    records = [{"context": f"Take {word}.", "question": "Which?", "answer": word} for word in "ab"]
    members = members_of(relnet.train(records, valid=records, epochs=1).archive)
    change(described := json.loads(members["relnet.json"]))

    with pytest.raises(ArchiveError, match="upgrade relnet") as raised:
        Predictor(Archive.unpack(zipped(members | {"relnet.json": json.dumps(described)})))

    assert raised.value.reason == "newer_format"


def test_a_damaged_archive_says_so(archive):
    members = members_of(archive)

    with pytest.raises(ArchiveError, match="damaged"):
        Archive.unpack(zipped(members)[:-100])
    with pytest.raises(ArchiveError, match="not a relnet archive"):
        Archive.unpack(zipped({"model.pt": b""}))
    with pytest.raises(ArchiveError, match="damaged"):
        Predictor(archive.with_files({"weights.safetensors": b"cut"}))


@pytest.mark.parametrize("name", ["../x", "/etc/x", "a/../../x", "..\\x", "C:x", "\\\\host\\x"])
def test_a_member_that_would_unpack_elsewhere_is_refused(archive, name):
    with pytest.raises(ArchiveError, match="outside its folder"):
        Archive.unpack(zipped(members_of(archive) | {name: b""}))


@pytest.fixture(scope="module")
def packed(archive):
    return zipped(members_of(archive))


@given(st.data())
def test_an_archive_with_any_byte_changed_is_refused_or_unharmed(archive, packed, data):
    mar = bytearray(packed)
    at = data.draw(st.integers(-400, 400))  # The zip file's own records are at its two ends.
    mar[at] = data.draw(st.integers(0, 255))

    with contextlib.suppress(ArchiveError):
        assert Archive.unpack(bytes(mar)) == archive


def test_the_model_card_gives_the_recorded_results_and_keeps_file_names_as_text(archive):
    description = dataclasses.replace(
        archive.description,
        data=archive.description.data | {"source": "<b>|\n# x", "valid": 40},
        metrics={"valid_accuracy": 0.925, "test_accuracy": None},
    )

    card = model_card(description, [])

    assert "| Validation accuracy | 92.5% of 40 (80.1% to 97.4%) |" in card
    assert "| Test accuracy | not measured |" in card
    assert r"| Data | \<b\>\| # x |" in card


def test_a_batch_gives_the_answers_of_single_questions(predictor):
    queries = [example.query for example in generate("demo-where", train=40, held_out=0).train]

    for query, together in zip(queries, predictor.predict(queries), strict=True):
        (alone,) = predictor.predict([query])
        assert together.items == alone.items
        assert together.ranked[0][1] == pytest.approx(alone.ranked[0][1], abs=1e-4)


def test_a_long_story_is_read_from_its_end(predictor):
    latest = ["Chen walked to the museum."] * 19 + ["Ada drove to the station."]

    whole, cut = predictor.predict(
        [make_query(s, "Where is Ada?") for s in (latest, ["Zoe flew away.", *latest])]
    )

    assert (whole.truncated, cut.truncated) == (False, True)
    assert (cut.items, cut.unknown_words) == (whole.items, [])
    assert cut.ranked[0][1] == pytest.approx(whole.ranked[0][1], abs=1e-4)


def test_unknown_words_are_listed_once_and_letter_case_does_not_matter(predictor):
    odd = make_query("Zoe flew to the market. ZOE left.", "Where is Zoe now?")

    unknown, shouted = predictor.predict([odd, make_query(STORY.upper(), "where is ada")])

    assert unknown.unknown_words == ["zoe", "flew", "left", "now"]
    assert (shouted.items, shouted.unknown_words) == (("library",), [])
