"""Showing one prediction to a person."""

from relnet.examples import Query
from relnet.predictor import Prediction
from trainer.output import log


def show_prediction(query: Query, prediction: Prediction, top_k: int) -> None:
    for ranked in prediction.reply(top_k)["top_k"]:
        print(f"{ranked['answer']} ({ranked['score']:.2f})")
    if prediction.evidence is not None:
        weights = {evidence.index: evidence.weight for evidence in prediction.evidence}
        print()
        for index, sentence in enumerate(query.story):
            marker = f"> {weights[index]:4.0%}" if index in weights else ""
            print(f"{marker:8}{sentence}")
    if prediction.unknown_words:
        log(f"warning: words never seen in training: {', '.join(prediction.unknown_words)}")
    if prediction.truncated:
        log("warning: the story is longer than the model reads; its oldest sentences were left out")
