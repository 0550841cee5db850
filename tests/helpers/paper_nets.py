"""Small networks of the paper's kind, and batches for them."""

import torch
from torch.nn import functional as F

from relnet import RelationNet

WORDS, ANSWERS = 12, 5


def make_net(**sizes):
    torch.manual_seed(0)
    return RelationNet(WORDS, ANSWERS, **sizes).double()


def make_batch(sentence_counts, words=6):
    """Texts of mixed lengths, drawn from a small pool so that they repeat."""
    generator = torch.Generator().manual_seed(1)
    pool = torch.randint(1, WORDS, (15, words), generator=generator)
    pool[torch.arange(words) > torch.randint(words, (15, 1), generator=generator)] = 0
    shape = (len(sentence_counts), max(sentence_counts) + 1)
    texts = pool[torch.randint(15, shape, generator=generator)]
    story, question = texts[:, 1:], texts[:, 0]
    story[torch.arange(story.shape[1]) >= torch.tensor(sentence_counts)[:, None]] = 0
    return story, question


def outputs_and_gradients(net, logits):
    loss = F.cross_entropy(logits, torch.arange(len(logits)) % ANSWERS)
    names, parameters = zip(*net.named_parameters(), strict=True)
    return {
        "logits": logits,
        **dict(zip(names, torch.autograd.grad(loss, parameters), strict=True)),
    }
