"""The stores that each release wrote still open, and their models reply as they did then."""

import gzip
import json

import msgspec
import pytest

import relnet
from relnet.networks.recurrent.compiled import library
from relnet.networks.recurrent.selection.background import Background
from relnet.registry.archive import Archive
from relnet.registry.fingerprint import archive_fingerprint
from relnet.registry.json_records import ARCHIVE_FORMAT
from relnet.registry.store import open_store
from relnet.text.index import SearchWeights
from tests.helpers.support import (
    ENTRIES_STORE,
    FEATURES_STORE,
    FORMAT_1_STORE,
    FORMAT_2_STORE,
    FORMAT_3_STORE,
    LEARNT_STORE,
    RECURRENT_STORE,
    RULES_STORE,
    SQL_STORE,
    STORY,
)
from tests.helpers.tables import TABLE_STORE


def recorded(store):
    if (lines := store.with_suffix(".jsonl.gz")).exists():
        return list(map(json.loads, gzip.decompress(lines.read_bytes()).splitlines()))
    return json.loads(store.with_suffix(".json").read_text())


@pytest.mark.parametrize("folder", [FORMAT_1_STORE, RECURRENT_STORE], ids=lambda path: path.name)
def test_a_format_1_store_opens_whole_and_answers_as_it_did(folder):
    store, expected = open_store(str(folder)), recorded(folder)

    assert [record.task for record in store.records()] == store.tasks() == list(expected)
    for task, case in expected.items():
        reply = relnet.load(folder, task).ask(case["context"], case["question"], top_k=3).reply()
        assert reply["version"] == case["version"]
        assert {r["answer"]: r["score"] for r in reply["top_k"]} == pytest.approx(
            case["scores"], rel=1e-3
        )


def assert_same_reply(reply, expected):
    for scored in (expected, *expected["top_k"]):
        scored["score"] = pytest.approx(scored["score"], rel=2e-3, abs=1e-6)
    if "rule" in expected and "sql" not in expected:
        # A rule of format 3 is translated, and its words with it. They still say what it takes.
        assert reply["rule"].split()[:3] == expected.pop("rule").split()[:3]
    if "evidence" in expected:  # Sentences of next to no weight may come in any order.
        notable = [one for one in expected.pop("evidence") if one["weight"] > 0.06]
        weights = {(one["index"], one["sentence"]): one["weight"] for one in reply["evidence"]}
        for one in notable:
            assert weights[one["index"], one["sentence"]] == pytest.approx(one["weight"], abs=5e-3)
    assert {name: reply[name] for name in expected} == expected  # Fields may be added.


@pytest.mark.parametrize("compiled", ["1", "0"], ids=["kernel", "torch"])
@pytest.mark.parametrize(
    "folder",
    [
        FORMAT_2_STORE,
        FEATURES_STORE,
        FORMAT_3_STORE,
        ENTRIES_STORE,
        RULES_STORE,
        TABLE_STORE,
        LEARNT_STORE,
        SQL_STORE,
    ],
    ids=lambda path: path.name,
)
def test_a_later_store_opens_whole_and_replies_as_it_did(folder, compiled, monkeypatch):
    monkeypatch.setenv(library.SWITCH, compiled)
    store, cases = open_store(str(folder)), recorded(folder)

    assert set(store.tasks()) == {case["reply"]["task"] for case in cases}
    for record in store.records():
        archive = store.load(record.task)
        assert archive_fingerprint(archive.description) == record.fingerprint
        assert Archive.unpack(archive.pack()) == archive
        own = [case for case in cases if case["reply"]["task"] == record.task]
        asked = [case["request"] for case in own]
        answers = relnet.Predictor(archive).ask_many(asked, top_k=2, explain=True)
        for case, prediction in zip(own, answers, strict=True):
            if prediction.is_declined:  # It was in doubt then, and is now only a guess.
                assert case["reply"]["doubts"]
                assert prediction.at(0).answer == case["reply"]["answer"]
            else:
                assert_same_reply(prediction.reply(), case["reply"])


def test_an_earlier_archive_takes_no_setting_from_todays_defaults():
    today = open_store(str(FEATURES_STORE)).load("incidents").description

    for kind, given in [
        (SearchWeights, today.selector["search"]),
        (Background, today.selector["background"]),
    ]:
        assert given.keys() == {field.name for field in msgspec.structs.fields(kind)}


@pytest.mark.parametrize("folder", [RECURRENT_STORE, FEATURES_STORE], ids=lambda path: path.name)
def test_an_earlier_archive_is_in_todays_format_once_it_is_open(folder, tmp_path):
    for record in open_store(str(folder)).records():
        opened = relnet.load(folder, record.task)
        opened.save(tmp_path / "again.mar")
        again = relnet.load_archive(tmp_path / "again.mar")

        assert opened.archive.description.format == ARCHIVE_FORMAT
        assert again.archive == opened.archive
        assert again.ask(STORY, "Where is Ada?") == opened.ask(STORY, "Where is Ada?")
