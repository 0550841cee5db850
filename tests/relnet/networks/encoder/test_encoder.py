"""Reading words through a pretrained encoder: the smallest real one, from the Hugging Face hub."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from huggingface_hub import snapshot_download

import relnet
from relnet.data.generator import generate_orders
from relnet.errors import ArchiveError
from relnet.networks.encoder import pretrained
from relnet.networks.encoder.files import EncoderFiles
from relnet.networks.encoder.hub import fetch_encoder
from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.hardware import Hardware
from relnet.networks.recurrent.model import RecurrentModel
from relnet.registry.archive import Archive
from relnet.text.tokeniser import Tokeniser
from serving.supervisor.network import free_ports
from tests.helpers import support
from tests.helpers.archives import members_of, zipped
from tests.helpers.records import HANDOVER, LOG, records
from tests.helpers.support import Server, configured

pytestmark = pytest.mark.slow

NAME = "sentence-transformers/all-MiniLM-L6-v2"
STORY, QUESTION = [*LOG, HANDOVER], "Who has ORD-1001?"
DATA = generate_orders(train=400, held_out=50)
TRAINING = {"valid": records(DATA.valid), "task": "orders", "epochs": 20}
tokenise = Tokeniser().tokenise


def encoder_of(predictor):
    return EncoderFiles.among(predictor.archive.contents)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    relnet.train(records(DATA.train), store=folder, encoder=NAME, **TRAINING)
    return folder


@pytest.fixture(scope="module")
def model(store):
    return relnet.load(store, "orders")


@pytest.fixture
def folder(tmp_path):
    wanted = ["config.json", "model.safetensors", "tokenizer*.json"]
    cached = snapshot_download(NAME, allow_patterns=wanted)
    return shutil.copytree(cached, tmp_path / "encoder")


def test_it_copies_explains_and_searches_a_long_story(model):
    others = [f"[10:00] ORD-{number} was handed to Ada Ito" for number in range(3_000, 3_200)]

    given = model.ask([*STORY, *others], QUESTION, explain=True)

    assert (given.answer, given.spans[0].index, given.evidence[0].index) == ("Chen Berg", 2, 2)


def test_it_follows_wording_that_training_never_had(model):
    reworded = [
        record | {"question": record["question"].replace("What does", "How much will")}
        for record in records(DATA.test)
        if "cost" in record["question"]
    ]

    right = [
        (p.answer,) == r["answer"] for p, r in zip(model.ask_many(reworded), reworded, strict=True)
    ]

    assert sum(right) >= 0.8 * len(right)


def test_a_new_wording_scores_by_how_near_it_is_to_a_taught_one(model):
    near, far = (model.ask(STORY, one) for one in ("Who's got ORD-1001?", "Is ORD-1001 fragile?"))

    assert (near.answer, near.score > 0.5) == ("Chen Berg", True)
    assert (far.score < 0.3, far.doubts[0]) == (True, "untaught_question")


def test_the_revision_is_pinned_and_the_same_run_is_not_repeated(store, model):
    pinned = model.archive.description.training["settings"]["encoder"]

    again = relnet.train(records(DATA.train), store=store, encoder=pinned, **TRAINING)

    assert len(pinned.removeprefix(f"{NAME}@")) == 40
    assert again.version == model.version


def test_a_model_that_starts_from_it_keeps_its_encoder_without_the_hub(model, folder, monkeypatch):
    def teach(**options):
        options |= TRAINING | {"epochs": 1, "start_from": model}
        return relnet.train(records(DATA.train[:32]), **options)

    assert encoder_of(teach(encoder=folder)) is encoder_of(model)  # The same files.
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    taught = teach()

    assert encoder_of(taught) is encoder_of(model)
    assert taught.ask(STORY, QUESTION).answer == "Chen Berg"


def test_models_share_one_copy_of_their_encoder(store, model):
    other = relnet.load(store, "orders")

    assert encoder_of(other) is encoder_of(model)
    assert other.answerer.reference.encoder is model.answerer.reference.encoder


def test_a_sentence_is_encoded_once_and_the_cache_is_bounded(model, monkeypatch):
    encoder, encoded = Encoder(encoder_of(model), "cpu"), []
    monkeypatch.setattr(pretrained, "_CACHE_BYTES", 20_000)

    def count(*texts):
        encoder.vectors(list(map(tokenise, texts)), lambda done, total: encoded.append(done))
        return len(encoded)

    assert count("INC-204 is open", "INC-7 is open", "It is shut") == 2
    assert count("INC-99 is open") == 2
    assert count(*(f"It is {'very ' * n}shut" for n in range(1, 6))) == 7
    assert count("INC-99 is open") == 8


def test_each_token_gets_a_vector_even_past_the_encoders_length(model):
    texts = ["Ada bought 公園 for $4.50 \N{GRINNING FACE}", "xq-zv-kj-wq-pz " * 200]
    sentences = list(map(tokenise, texts))

    short, long = model.answerer.reference.encoder.vectors(sentences)

    assert [len(short), len(long)] == [len(one.words) for one in sentences]
    assert short.any(axis=1).all()
    assert np.isfinite(long).all()


def test_fixed_shapes_give_the_same_loss_and_no_tensor_is_made_on_the_default_device(model):
    fresh = RecurrentModel.for_dataset(
        DATA, configured(encoder=NAME).model, model.answerer.reference.encoder
    )
    fresh.net.eval()
    hardware, rows = Hardware(torch.device("cpu"), torch.float32), torch.arange(8)

    with torch.device("meta"):
        examples = fresh.encode(DATA.test[:8], DATA.metric)
        padded = (*examples.queries.batch(rows), examples.answers[rows])
        fixed = fresh.fixed_loss(examples, *padded, hardware)

    torch.testing.assert_close(fixed, fresh.loss(examples, rows, hardware))


@pytest.mark.cuda
def test_answers_on_a_gpu_equal_the_cpus(model):
    on_cpu, on_gpu = (
        relnet.Predictor(model.archive, device).ask(STORY, QUESTION, explain=True)
        for device in ("cpu", "cuda")
    )

    assert (on_gpu.spans, on_gpu.evidence[0].index) == (on_cpu.spans, on_cpu.evidence[0].index)
    assert on_gpu.score == pytest.approx(on_cpu.score, abs=1e-2)


def test_an_archive_with_a_changed_or_missing_encoder_is_damaged(model):
    members = members_of(model.archive)
    del members["encoder/model.safetensors"]

    with pytest.raises(ArchiveError, match=r"encoder.* (is missing|has changed)"):
        Archive.unpack(zipped(members))


def test_a_folder_gives_the_same_files_as_the_hub(folder, model):
    assert fetch_encoder(str(folder))[1] is encoder_of(model)


def test_pickled_weights_and_remote_code_are_refused(folder):
    weights = (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(relnet.InputError, match="safetensors"):
        fetch_encoder(str(folder))

    weights.rename(folder / "model.safetensors")
    (folder / "own.py").write_text("raise SystemExit('it ran')")
    settings = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(settings))
    with pytest.raises(relnet.InputError, match="no code of its own"):
        fetch_encoder(str(folder))


def test_a_folder_that_lacks_its_tokeniser_or_some_weights_is_refused(folder):
    whole = shutil.copytree(folder, folder.with_name("whole"))
    for file in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        file.unlink()
    with pytest.raises(relnet.InputError, match="it has no tokeniser"):
        fetch_encoder(str(folder))

    weights = safetensors.torch.load_file(whole / "model.safetensors")
    del weights["encoder.layer.2.output.dense.weight"]
    safetensors.torch.save_file(weights, whole / "model.safetensors")
    with pytest.raises(relnet.InputError, match=r"lacks 1 of its weights, such as encoder.layer.2"):
        fetch_encoder(str(whole))


def test_an_encoder_that_is_too_large_is_refused_before_it_is_downloaded(monkeypatch):
    asked = []

    def download(*arguments, allow_patterns, **options):
        asked.extend(allow_patterns)
        return snapshot_download(*arguments, allow_patterns=allow_patterns, **options)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    with pytest.raises(relnet.InputError, match=r"takes 5\d\d MiB"):
        fetch_encoder("FacebookAI/xlm-roberta-base")

    assert asked == ["config.json"]


def test_a_run_that_will_be_skipped_does_not_ask_the_hub(store, model, monkeypatch):
    fetch_encoder.cache_clear()
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)

    again = relnet.train(records(DATA.train), store=store, encoder=NAME, **TRAINING)

    assert again.version == model.version


def test_without_a_network_the_message_says_what_to_do(small_data, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_ports(1)[0]}")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    options = ("--data", small_data, "--task", "1", "--encoder", NAME)

    done = support.relnet("train", *options, cwd=tmp_path, status=1)

    assert "give --encoder FOLDER" in done.stderr


def test_the_paper_model_refuses_an_encoder():
    with pytest.raises(relnet.InputError, match="leave out encoder"):
        configured(model="paper", encoder=NAME)


def test_a_server_needs_only_the_archive_and_neither_torch_nor_transformers(store, model, tmp_path):
    without_hub = {"HF_ENDPOINT": "http://127.0.0.1:1", "HF_HOME": str(tmp_path / "hub")}
    hiding = "import sys; sys.modules.update(transformers=None)"
    without_hub |= support.run_at_start(tmp_path, hiding, only_workers=True)

    with Server(store, tmp_path / "log", env=without_hub) as server:
        server.wait_until_ready()
        status, reply = server.ask({"context": STORY, "question": QUESTION})
        loaded = [one.path for process in server.children() for one in process.memory_maps()]

    assert (status, reply["answer"]) == (200, "Chen Berg")
    assert reply["score"] == pytest.approx(model.ask(STORY, QUESTION).score, abs=1e-3)
    assert not (tmp_path / "hub").exists()
    assert any("onnxruntime" in path for path in loaded)
    assert not any("libtorch" in path for path in loaded)
