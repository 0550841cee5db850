"""The learner's hash follows its code, wherever that lives, and nothing else."""

import shutil

import pytest

from relnet.registry.learner_hash import learner_hash, learner_modules
from tests.helpers.support import ROOT


@pytest.fixture
def package(tmp_path):
    unwanted = shutil.ignore_patterns("__pycache__", "built")
    return shutil.copytree(ROOT / "relnet", tmp_path / "relnet", ignore=unwanted)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_comments_docstrings_and_other_code_do_not_count(package):
    edit(
        package / "networks/training/muon.py", "_MOMENTUM = 0.95", "\n_MOMENTUM  =  0.95  # A note."
    )
    edit(
        package / "networks/training/muon.py",
        "Move every singular value",
        "Bring each singular value",
    )
    edit(package / "registry/store.py", "_ATTEMPTS = 50", "_ATTEMPTS = 51")

    assert learner_hash(package) == learner_hash()


def test_a_file_still_counts_after_it_has_moved(package):
    (package / "networks/training/muon.py").rename(moved := package / "runtime/elsewhere.py")
    edit(
        package / "networks/training/optimiser.py",
        "relnet.networks.training.muon",
        "relnet.runtime.elsewhere",
    )
    before = learner_hash.__wrapped__(package)

    edit(moved, "_MOMENTUM = 0.95", "_MOMENTUM = 0.9")

    assert learner_hash.__wrapped__(package) != before


def test_it_covers_the_models_their_training_and_their_text():
    folders = ("networks", "rules", "text", "answering/scores")
    paths = (path for folder in folders for path in (ROOT / "relnet" / folder).rglob("[!_]*.py"))
    names = {".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths}

    # The encoder that this fetches has a hash of its own in the fingerprint.
    assert names - learner_modules().keys() == {
        "relnet.networks.encoder.hub",
    }
