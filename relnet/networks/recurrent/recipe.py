"""Training the recurrent network, afresh or from a trained one."""

from dataclasses import replace

from relnet.config import TrainConfig
from relnet.data.examples import Dataset
from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.fitting import Fitted, Fitting
from relnet.networks.recurrent.compiled.learning import compiled_loss
from relnet.networks.recurrent.model import RecurrentModel
from relnet.networks.training.learner import NetworkLearner, batch_size
from relnet.networks.training.loop import seeded, train
from relnet.networks.training.schedule import Schedule


def fit(dataset: Dataset, config: TrainConfig, fitting: Fitting) -> Fitted:
    hardware, progress, parent = fitting.hardware, fitting.progress, fitting.parent
    inherited = parent.reference if parent else None  # Loading it draws random numbers.
    assert isinstance(inherited, RecurrentModel | None)
    quantised = inherited.spec.quantised_encoder if inherited else True
    files = fitting.encoder
    encoder = Encoder.shared(files, hardware.device, quantised=quantised) if files else None
    with seeded(config.seed, hardware.device):
        model = RecurrentModel.for_dataset(dataset, config.model, encoder)
        if inherited:
            model = model.inherit(inherited)
        model.net.to(hardware.device)
        augmented = replace(dataset, train=model.augment(dataset.train, config.seed))
        # Copies of the examples teach little more, so they make no batch larger.
        config = replace(config, batch_size=batch_size(config, len(dataset.train)))
        learner = NetworkLearner(model, augmented, config, hardware, progress, compiled_loss(model))
        schedule = Schedule(config, learner.updates_per_epoch, has_parent=bool(parent))
        epochs, best = train(learner, schedule, config, progress, fitting.checkpoints)
    model.check_ranking(dataset.valid, dataset.metric)
    return Fitted(model, epochs, best)
