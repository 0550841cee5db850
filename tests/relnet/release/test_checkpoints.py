"""A run that is cut off goes on from its last checkpoint, to the weights that it would have had."""

import signal
import subprocess

import pytest
import torch

import relnet
from benchmarks.waiting import wait_for
from relnet.answering.catalogue import fit
from relnet.data.generator import generate, generate_orders
from relnet.errors import StoreError
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import Hardware
from relnet.networks.training import replay
from relnet.networks.training.checkpoint import Checkpoints, pack_state, unpack_state
from relnet.networks.training.loop import Progress
from relnet.registry import layout, pruning
from relnet.registry.store import open_store
from relnet.release.gate import StoreConfig
from relnet.release.pipeline import Pipeline
from tests.helpers import support
from tests.helpers.support import configured

CPU = Hardware(torch.device("cpu"), torch.float32)
DATA = generate("demo-where", train=24, held_out=8)
OPTIONS = {"epochs": 3, "batch_size": 8}


class InMemory(Checkpoints):
    def __init__(self, start=None):
        self.start, self.saved = start, []

    def load(self):
        return self.start and unpack_state(self.start)

    def is_due(self):
        return self.start is None

    def save(self, state):
        self.saved.append(pack_state(state))


class Counter(Progress):
    """Counts updates, and presses Ctrl-C at one of them."""

    def __init__(self, stop_at=None):
        self.updates, self._stop_at = 0, stop_at

    def on_update(self, done, of_epoch):
        self.updates += 1
        if self.updates == self._stop_at:
            raise KeyboardInterrupt


def run(store, progress=None, seconds=1e-9, **options):
    """Return the archive and the log."""
    storing, lines = StoreConfig(checkpoint_seconds=seconds), []
    pipeline = Pipeline(configured(**OPTIONS | options), CPU, storing=storing)
    return pipeline.run("where", DATA, store, progress, lines.append).archive, "\n".join(lines)


def interrupt(store, **options):
    with pytest.raises(KeyboardInterrupt):
        run(store, Counter(stop_at=4), **options)


def checkpoints(store):
    return store.objects.keys(layout.CHECKPOINTS)


def assert_goes_on_alike(dataset, config, updates):
    """Return the whole run's checkpoints."""
    everywhere = InMemory()
    whole = fit(dataset, config, Fitting(CPU, checkpoints=everywhere))
    for done in updates:
        counter, start = Counter(), InMemory(everywhere.saved[done - 1])
        again = fit(dataset, config, Fitting(CPU, counter, checkpoints=start))

        assert counter.updates == len(everywhere.saved) - done
        assert (again.epochs, again.best) == (whole.epochs, whole.best)
        weights = (one.model.net.state_dict() for one in (again, whole))
        torch.testing.assert_close(*weights, rtol=0, atol=0)
    return everywhere.saved


@pytest.fixture(scope="module")
def uninterrupted():
    return run(None)[0]


@pytest.fixture
def folder_store(tmp_path):
    return open_store(str(tmp_path))


@pytest.mark.parametrize("model", ["recurrent", "paper"])
def test_it_goes_on_from_within_an_epoch_from_its_end_and_from_the_last_update(model):
    config = configured(model=model, epochs=2, batch_size=8)

    saved = assert_goes_on_alike(generate_orders(train=24, held_out=8), config, (2, 3, 6))

    assert len(saved) == 6


def test_it_goes_on_during_a_replay_and_a_cooldown(monkeypatch):
    stuck = {"_ROUND": 2, "_STUCK_UPDATES": 8, "_MIN_STUCK_DATA": 0, "_HARD_LOSS": 0}
    for name, value in stuck.items():
        monkeypatch.setattr(replay, name, value)
    monkeypatch.setattr("relnet.networks.training.schedule._NEARLY_SOLVED", 0)
    monkeypatch.setattr("relnet.networks.training.learner._MAX_STRETCH", 1)
    config = configured(epochs=50, batch_size=8, cooldown_updates=8)

    saved = assert_goes_on_alike(generate("demo-where", train=48, held_out=8), config, (4, 7))

    assert len(saved) == 14


def test_a_checkpoint_of_a_network_with_other_words_is_passed_over():
    config, other, counter = configured(**OPTIONS), InMemory(), Counter()
    fit(generate("demo-who", train=24, held_out=8), config, Fitting(CPU, checkpoints=other))

    fit(DATA, config, Fitting(CPU, counter, InMemory(other.saved[3])))

    assert counter.updates == 9


def test_the_store_keeps_a_checkpoint_until_the_model_is_stored(store, uninterrupted):
    interrupt(store)
    assert (len(checkpoints(store)), store.names()) == (1, [])

    archive, _ = run(store, counter := Counter())

    assert (counter.updates, archive.weights) == (5, uninterrupted.weights)
    assert checkpoints(store) == []


def test_a_run_with_other_settings_starts_afresh_and_leaves_it(folder_store):
    interrupt(folder_store)

    run(folder_store, counter := Counter(), seed=1)

    assert (counter.updates, len(checkpoints(folder_store))) == (9, 1)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:99_999] + b"abcd" + data[100_003:]]
)
def test_a_damaged_checkpoint_is_passed_over(folder_store, uninterrupted, damage):
    interrupt(folder_store)
    (key,) = checkpoints(folder_store)
    folder_store.objects.put(key, damage(folder_store.objects.get(key)))

    archive, log = run(folder_store)

    assert "cannot read its checkpoint, so it starts again" in log
    assert archive.weights == uninterrupted.weights


def test_a_checkpoint_that_cannot_be_saved_does_not_end_the_run(folder_store, tmp_path):
    (tmp_path / "checkpoints").write_text("a file, where a folder is needed")
    with pytest.raises(StoreError):
        folder_store.objects.put("checkpoints/where/any", b"")

    archive, log = run(folder_store)

    assert "cannot save a checkpoint, and trains on" in log
    assert [one.version for one in folder_store.records()] == [archive.description.version]


def test_zero_seconds_saves_none(folder_store):
    interrupt(folder_store, seconds=0)

    assert checkpoints(folder_store) == []


def test_prune_deletes_only_abandoned_checkpoints_and_remove_deletes_all(folder_store):
    run(folder_store)
    interrupt(folder_store, seed=1)
    recent = checkpoints(folder_store)
    folder_store.objects.put(layout.checkpoint_key("where", "ab", "20200101T000000.000Z-ab"), b"")

    list(pruning.prune(folder_store, "where", keep=5))
    assert checkpoints(folder_store) == recent != []

    pruning.remove_task(folder_store, "where")
    assert checkpoints(folder_store) == []


@pytest.mark.slow
def test_a_killed_command_is_finished_from_python_with_the_same_weights(
    small_data, tmp_path, capsys
):
    options = {"task": "qa1", "epochs": 10, "device": "cpu"}
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = [*support.RELNET, "train", "--data", small_data, "--store", tmp_path, *flags]
    with subprocess.Popen([*command, "--checkpoint-seconds=0.001"]) as process:
        wait_for(lambda: list(tmp_path.glob("checkpoints/qa1/[!.]*")) or process.poll() is not None)
        process.kill()
    assert process.returncode == -signal.SIGKILL

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # As the command has.
    try:
        finished = relnet.train(small_data, store=tmp_path, progress=True, **options)
        whole = relnet.train(small_data, **options)
    finally:
        torch.set_num_threads(threads)

    assert "qa1: going on from a checkpoint in epoch" in capsys.readouterr().err
    assert finished.archive.weights == whole.archive.weights
