"""Training the paper's model."""

from relnet.config import TrainConfig
from relnet.data.examples import Dataset
from relnet.networks.fitting import Fitted, Fitting
from relnet.networks.paper.model import PaperModel
from relnet.networks.training.learner import NetworkLearner
from relnet.networks.training.loop import seeded, train
from relnet.networks.training.schedule import Schedule


def fit(dataset: Dataset, config: TrainConfig, fitting: Fitting) -> Fitted:
    with seeded(config.seed, fitting.hardware.device):
        model = PaperModel.for_dataset(dataset, config.model)
        learner = NetworkLearner(model, dataset, config, fitting.hardware, fitting.progress)
        schedule = Schedule(config, learner.updates_per_epoch)
        return Fitted(
            model, *train(learner, schedule, config, fitting.progress, fitting.checkpoints)
        )
