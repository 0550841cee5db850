"""The compiled path, against the torch model that is its reference."""

import dataclasses
import json
import math
import os
import platform
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.waiting import wait_for
from relnet.answering.predictor import Predictor
from relnet.data.generator import generate
from relnet.legacy.tokenisers import Tokeniser1
from relnet.networks.answerers import WEIGHTS
from relnet.networks.recurrent import tokens
from relnet.networks.recurrent.compiled import build, library, machine_code, weights
from relnet.networks.recurrent.compiled.library import SWITCH
from relnet.networks.recurrent.features import TOKEN_FEATURES, FeatureSpec
from relnet.networks.recurrent.model import RecurrentModel
from relnet.networks.recurrent.routes import Routes
from relnet.networks.recurrent.selection.selector import Selector
from relnet.networks.recurrent.spec import RecurrentSpec, Sizes
from relnet.registry.store import open_store
from relnet.text import memo
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Tokeniser
from relnet.text.values import Kind
from tests.helpers.support import (
    FORMAT_1_STORE,
    FORMAT_2_STORE,
    RECURRENT_STORE,
    ROOT,
    STORY,
    run_at_start,
)

ORDERS = open_store(str(FORMAT_2_STORE)).load("orders")
WHERE = open_store(str(RECURRENT_STORE)).load("demo-where")
LEVEL = machine_code.levels()[0]
KNOWN = ["ada", "bruno", "took", "takes", "the", "lamp", "lamps", "to", "tea", "pot", "yes", "7"]
NEW = ["Zoë", "O'Hara", "quay", "quays", "INC-4", "12", "$3.50", "10:25", "09:05", "2024-03-01"]
CLASSES = ["yes", "no", "tea pot", "nothing at all"]

texts = st.lists(st.sampled_from([*KNOWN, "Ada", "lamp,", *NEW]), min_size=1, max_size=7).map(
    " ".join
)
# Past 32 nodes, a receiver's senders take more than one vector.
stories = st.lists(texts, min_size=1, max_size=6) | st.lists(texts, min_size=30, max_size=36)
feature_specs = st.builds(
    FeatureSpec,
    names=st.lists(st.sampled_from(list(TOKEN_FEATURES)), min_size=1, unique=True),
    stemmer=st.sampled_from([Stemmer(), Stemmer(suffixes=("s",))]),
    compared=st.lists(st.sampled_from([Kind.NUMBER, Kind.TIME, Kind.DATE]), unique=True),
    day_first=st.booleans(),
    unmatched=st.sampled_from([[], [Kind.TIME]]),
    routes=st.sampled_from([None, Routes(frozenset(["took", "takes", "take", "the", "to"]))]),
)
specs = st.builds(
    RecurrentSpec,
    sizes=st.builds(
        Sizes,
        steps=st.integers(1, 4),
        question_slots=st.sampled_from([3, 24]),
        follow_matches=st.booleans(),
        follow_paths=st.booleans(),
        copy_spans=st.booleans(),
        allow_empty=st.booleans(),
    ),
    vocabulary=st.just(KNOWN),
    classes=st.lists(st.sampled_from(CLASSES), unique=True),
    max_symbols=st.sampled_from([1, 3, 8]),
    features=st.none() | feature_specs,
)
seeds = st.integers(0, 2**16)


def untrained(spec, seed, *, unordered=False):
    """Return an archive in which no weight has its neutral first value."""
    torch.manual_seed(seed)
    tokeniser, selector = Tokeniser(), Selector(window=40)
    if not spec.sizes.copy_spans:  # Only the first release's archives are so.
        tokeniser, spec = Tokeniser1(), msgspec.structs.replace(spec, features=None)
    net = RecurrentModel(spec, tokeniser, selector).net
    for parameter in net.parameters():
        parameter.data += 0.08 * torch.randn_like(parameter)
    net.match_weights_V.uniform_(-0.2, 1).relu_()
    description = dataclasses.replace(
        ORDERS.description,
        spec=msgspec.to_builtins(spec),
        tokeniser=tokeniser,
        selector=msgspec.to_builtins(selector),
        calibration={},
        unordered_answers=unordered,
    )
    tensors = safetensors.torch.save(net.state_dict())
    return dataclasses.replace(ORDERS, description=description).with_files({WEIGHTS: tensors})


def both(archive):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(SWITCH, "0")
        reference = Predictor(archive)
    compiled = Predictor(archive)
    assert compiled.is_compiled
    assert not reference.is_compiled
    return compiled, reference


def assert_same(ours, theirs):
    assert [items for items, _ in ours.ranked] == [items for items, _ in theirs.ranked]
    scores = [score for _, score in theirs.ranked]
    assert [score for _, score in ours.ranked] == pytest.approx(scores, rel=2e-3, abs=1e-6)
    assert (ours.spans, ours.abstained) == (theirs.spans, theirs.abstained)


def weights_by_both(predictors, story, question):
    one = predictors[0]
    excerpt = one.answerer.selector.select(one.parser().query(story, question))
    return [predictor.answerer.weigh_sentences([excerpt])[0] for predictor in predictors]


@settings(max_examples=100)
@given(specs, seeds, st.booleans(), stories, texts)
def test_every_network_gives_the_same_beam(spec, seed, unordered, story, question):
    predictors = both(untrained(spec, seed, unordered=unordered))

    assert_same(*(one.ask(story, question, top_k=10) for one in predictors))


@settings(max_examples=30)
@given(specs, seeds, stories, texts)
@pytest.mark.slow
def test_every_network_gives_the_same_evidence(spec, seed, story, question):
    ours, theirs = weights_by_both(both(untrained(spec, seed)), story, question)

    assert ours == pytest.approx(theirs, abs=2e-3)


def test_a_trained_archive_of_the_first_release_gives_the_same_answers():
    examples = generate("demo-where", train=1, held_out=60).test
    ours, theirs = (one.predict_examples(examples, 3) for one in both(WHERE))

    for pair in zip(ours, theirs, strict=True):
        assert_same(*pair)


def test_the_same_words_are_left_unmatched_past_the_limit(monkeypatch):
    story = [f"Ada took the {thing}" for thing in ["lamp", "pot", "lamp", "tea", "quay", "pot"]]
    archive = untrained(RecurrentSpec(Sizes(steps=2, copy_spans=True), KNOWN, [], 1), 0)
    unlimited = Predictor(archive).ask(story, "the lamp", top_k=10)
    for module in (tokens, weights):
        monkeypatch.setattr(module, "MAX_MATCHES", 70)

    ours, theirs = (one.ask(story, "the lamp", top_k=10) for one in both(archive))

    assert_same(ours, theirs)
    assert ours.score != pytest.approx(unlimited.score, rel=2e-3)


def test_a_story_too_large_for_the_kept_memory_gives_the_same_answer(monkeypatch):
    compiled = Predictor(WHERE)
    expected = compiled.ask(STORY, "Where is Ada?", explain=True)
    monkeypatch.setattr(machine_code, "_KEPT_BYTES", 64)

    with ThreadPoolExecutor(1) as new_thread:
        asked = new_thread.submit(compiled.ask, STORY, "Where is Ada?", explain=True)

    assert asked.result() == expected


def test_an_answer_depends_on_neither_its_batch_nor_other_threads_nor_what_is_remembered(
    monkeypatch,
):
    compiled = Predictor(WHERE)
    examples = generate("demo-where", train=1, held_out=200).test
    records = [
        {"context": one.query.context, "question": one.query.question.text} for one in examples
    ]
    together = compiled.ask_many(records)
    monkeypatch.setattr(memo, "_BUDGET_BYTES", 5_000)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda record: compiled.ask(**record), records)) == together


@pytest.mark.parametrize("sizes", [Sizes(steps=1, width=32), Sizes(steps=1, pair_width=64)])
def test_a_network_of_other_sizes_is_left_to_torch(sizes, caplog):
    predictor = Predictor(untrained(RecurrentSpec(sizes, KNOWN, [], 1), 0))

    assert not predictor.is_compiled
    assert math.isfinite(predictor.ask("Ada took the lamp", "Ada").score)
    assert "runs in torch" in caplog.text


def test_the_papers_model_is_left_to_torch():
    assert not Predictor(open_store(str(FORMAT_1_STORE)).load("demo-where")).is_compiled


ANSWER = "import json; print(json.dumps([answer(), model.is_compiled]))"


def run(code, before="", **env):
    start = f"{before}\nimport sys, relnet\n"
    start += f"model = relnet.load({str(RECURRENT_STORE)!r}, 'demo-where')\n"
    start += f"def answer(): return model.ask({STORY!r}, 'Where is Ada?', explain=True).answer\n"
    command = [sys.executable, "-c", start + code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_answering_imports_neither_torch_nor_numba():
    code = "import json; print(json.dumps([answer(), *sys.modules]))"

    (answer, *modules), log = run(code)

    assert (answer, log) == ("library", "")
    assert {"torch", "numba"}.isdisjoint(modules)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, in a package that was installed without a kernel."""
    code = library.find()
    monkeypatch.setattr(library, "INSTALLED", tmp_path / "none")
    monkeypatch.setattr(library.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    return code


def test_a_kept_kernel_is_found_unless_it_is_damaged_or_others_could_write_it(cache):
    assert library.find() is None
    path = library.keep(cache, LEVEL)
    assert library.find() == cache
    path.chmod(0o666)
    assert library.find() is None
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[:-1])
    assert library.find() is None


def test_torch_answers_until_a_missing_kernel_arrives(tmp_path, monkeypatch, caplog):
    # The builder is a real one, but finds the kernel where this process does not look.
    cached = library.keep(library.find(), LEVEL, tmp_path / "relnet")
    (cached.parent / "lock").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(library, "find", lambda: None)
    monkeypatch.setattr(library, "kernel", library.PendingKernel)
    held = tmp_path / "held"
    held.touch()
    wait = f"import os, time\nwhile os.path.exists({str(held)!r}): time.sleep(0.01)"
    for name, value in run_at_start(tmp_path, wait).items():
        monkeypatch.setenv(name, value)

    predictor = Predictor(WHERE)
    before = predictor.ask(STORY, "Where is Ada?")
    assert not predictor.is_compiled
    held.unlink()
    wait_for(lambda: predictor.is_compiled)

    assert_same(predictor.ask(STORY, "Where is Ada?"), before)
    assert "compiles its kernel" in caplog.text


def test_torch_answers_with_one_warning_where_memory_cannot_be_made_executable():
    # As under systemd's MemoryDenyWriteExecute. It takes Linux 6.3, and cannot be undone.
    deny = "import ctypes; assert ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) == 0"

    (answer, is_compiled), log = run(ANSWER, before=deny)

    assert (answer, is_compiled) == ("library", False)
    assert log.count("warning:") == 1
    assert "executable memory" in log


def test_torch_answers_for_good_if_the_kernel_cannot_be_loaded(monkeypatch, caplog):
    monkeypatch.setattr(machine_code, "PREFIX", "absent_")
    monkeypatch.setattr(library, "kernel", library.PendingKernel)

    assert Predictor(WHERE).ask(STORY, "Where is Ada?").answer == "library"
    assert len(caplog.records) == 1
    assert "lacks answer" in caplog.text


def test_a_kernel_from_another_compiler_is_not_used(cache, monkeypatch):
    library.keep(cache, LEVEL)

    monkeypatch.setattr(library.importlib.metadata, "version", lambda name: "99")

    assert library.find() is None


def test_an_old_processor_builds_every_level_and_the_check_needs_them_all(cache, monkeypatch):
    oldest, *_ = levels = machine_code.all_levels()
    monkeypatch.setattr(machine_code, "levels", lambda: [oldest])
    monkeypatch.setattr(build, "build", lambda wanted: dict.fromkeys(wanted, cache))

    paths = library.build_all()

    assert [path.name for path in paths] == list(map(library.file_name, levels))
    library.check()
    paths[-1].unlink()
    with pytest.raises(OSError, match=f"not built for {levels[-1]}"):
        library.check()


def test_every_level_that_this_processor_runs_gives_the_same_answer(monkeypatch):
    expected = Predictor(WHERE).ask(STORY, "Where is Ada?")
    monkeypatch.setattr(library, "kernel", library.PendingKernel)
    for level in machine_code.levels():
        monkeypatch.setattr(library, "find", lambda level=level: library.find_level(level))
        predictor = Predictor(WHERE)

        assert predictor.is_compiled
        assert_same(predictor.ask(STORY, "Where is Ada?"), expected)


def test_the_wheel_has_every_level_and_is_tagged_with_its_platform(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)

    (wheel,) = tmp_path.iterdir()

    assert wheel.name.endswith(f"{platform.machine()}.whl")
    built = {Path(name).name for name in zipfile.ZipFile(wheel).namelist() if "/built/" in name}
    assert built == set(map(library.file_name, machine_code.all_levels()))
