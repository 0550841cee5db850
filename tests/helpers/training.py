"""Tiny data sets, and the pieces of a training run."""

import dataclasses
from itertools import starmap

import pytest
import torch

from relnet.answering.catalogue import untrained
from relnet.config import (
    ModelName,
)
from relnet.data.examples import Dataset, Example
from relnet.data.generator import generate
from relnet.networks.hardware import Hardware
from relnet.networks.training import updates
from tests.helpers.support import configured, make_query

CPU = Hardware(torch.device("cpu"), torch.float32)


SMALL = generate("demo-where", train=128, held_out=32)


both_models = pytest.mark.parametrize("model", list(ModelName))


def one_sentence(pairs, **fields):
    examples = [Example(make_query((story,), "What?"), answer) for story, answer in pairs]
    return Dataset(source="test", train=examples, valid=examples, **fields)


def varied(row, example):
    """Add plurals and amounts to a story, and make some answers longer or empty."""
    story = [
        f"{sentence.text[:-1]}{'s' * ((row + place) % 2)} for ${row * (place + 3) % 17}."
        for place, sentence in enumerate(example.query.story)
    ]
    answers = (*example.answer, "too"), example.answer, example.answer, ("the harbour",), ()
    return Example(make_query(story, example.query.question.text), answers[row % len(answers)])


PLAIN = generate("demo-where", train=200, held_out=8)


STORIES = dataclasses.replace(PLAIN, train=list(starmap(varied, enumerate(PLAIN.train))))


def prepare(name, hardware, dtype=torch.float32):
    torch.manual_seed(0)
    config = configured(model=name, batch_size=16, attention_noise=name != ModelName.PAPER)
    model = untrained(STORIES, config)
    model.net.to(hardware.device, dtype)
    examples = model.encode(STORIES.train, STORIES.metric)
    batches = model.batches(examples, config.batch_size, torch.Generator().manual_seed(0))
    return model, updates.make_updates(model, examples, config, hardware), batches


def learn(name, hardware, *, stochastic, dtype=torch.float32):
    """Return the losses and the weights of some updates, on full and short batches."""
    model, steps, batches = prepare(name, hardware, dtype)
    sizes = [16, 3, 16, 11, 1, 16, 4, 16, 9, 16]
    losses = [
        steps.run(rows[:size], 1 / place, stochastic=stochastic).float()
        for place, (rows, size) in enumerate(zip(batches, sizes, strict=False), start=1)
    ]
    return losses, model.net.state_dict()
