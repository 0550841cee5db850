"""Training the recurrent network, afresh or from a trained one."""

from dataclasses import replace

from relnet.config import RecurrentConfig, TrainConfig, Tuning
from relnet.data.examples import Dataset
from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.encoder.tunable import TunableEncoder
from relnet.networks.encoder.tuned import TUNED_WEIGHTS
from relnet.networks.fitting import Fitted, Fitting
from relnet.networks.recurrent.compiled.learning import compiled_loss
from relnet.networks.recurrent.model import RecurrentModel
from relnet.networks.recurrent.tuning import TuningModel, choose_tuning, tuning_config
from relnet.networks.training.learner import NetworkLearner, batch_size, identity_of
from relnet.networks.training.loop import seeded, train
from relnet.networks.training.network import Network
from relnet.networks.training.schedule import Epoch, Schedule
from relnet.networks.training.updates import FastLoss


def fit(dataset: Dataset, config: TrainConfig, fitting: Fitting) -> Fitted:
    hardware, parent = fitting.hardware, fitting.parent
    inherited = parent.reference if parent else None  # Loading it draws random numbers.
    assert isinstance(inherited, RecurrentModel | None)
    assert isinstance(config.model, RecurrentConfig)
    quantised = inherited.spec.quantised_encoder if inherited else True
    files = fitting.encoder
    encoder = Encoder.shared(files, hardware.device, quantised=quantised) if files else None
    served, before = files.in_archive if files else {}, inherited.tuned if inherited else None
    tuning = choose_tuning(config.model, has_encoder=bool(encoder), was_tuned=before is not None)
    with seeded(config.seed, hardware.device):
        # To compare meanings, a model with a tuned encoder would have to run a frozen one too.
        is_frozen = tuning == Tuning.NONE
        model = RecurrentModel.for_dataset(
            dataset, config.model, encoder, by_meaning=is_frozen, parent=inherited
        )
        if inherited:
            model = model.inherit(inherited)
        model.net.to(hardware.device)
        augmented = replace(dataset, train=model.augment(dataset.train, config.seed))
        # Copies of the examples teach little more, so they make no batch larger.
        config = replace(config, batch_size=batch_size(config, len(dataset.train)))
        if encoder and not is_frozen:
            tunable = TunableEncoder(encoder, tuning, before.weights if before else None)
            epochs, best = _tune(model, tunable, augmented, config, fitting)
            served[TUNED_WEIGHTS] = tunable.changed_weights()
        else:
            epochs, best = _train(model, augmented, config, fitting, compiled_loss(model))
    # From here on it reads through the vectors that a server will give it, and so do its scores.
    model.load_encoder(served, "cpu")
    model.check_ranking(dataset.valid, dataset.metric)
    model.weigh_tracker(dataset.valid)
    return Fitted(model, epochs, best)


def _tune(
    model: RecurrentModel,
    encoder: TunableEncoder,
    dataset: Dataset,
    config: TrainConfig,
    fitting: Fitting,
) -> tuple[list[Epoch], Epoch]:
    """A new network first learns on the frozen encoder, where an epoch costs far less."""
    model.spec.tuned_encoder = True
    resumes = (fitting.checkpoints.load() or {}).get("identity") == identity_of(model)
    if not (fitting.parent or resumes):
        model.spec.tuned_encoder = False
        _train(model, dataset, config, fitting, compiled_loss(model))
        model.spec.tuned_encoder = True
    # Its batches of text are made on the CPU for each update, so they cannot be replayed.
    plain = replace(fitting.hardware, fixed_shapes=False, cuda_graphs=False)
    both, config = TuningModel(model, encoder), tuning_config(config)
    return _train(both, dataset, config, replace(fitting, hardware=plain))


def _train(
    model: Network,
    dataset: Dataset,
    config: TrainConfig,
    fitting: Fitting,
    fast_loss: FastLoss | None = None,
) -> tuple[list[Epoch], Epoch]:
    learner = NetworkLearner(model, dataset, config, fitting.hardware, fitting.progress, fast_loss)
    schedule = Schedule(config, learner.updates_per_epoch, has_parent=bool(fitting.parent))
    return train(learner, schedule, config, fitting.progress, fitting.checkpoints)
