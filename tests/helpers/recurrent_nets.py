"""Small recurrent networks, and batches of word ids for them."""

import torch

from relnet import RecurrentRelationNet

WORDS = 8


END, SEPARATOR, YES = 8, 9, 10


UNSEEN = 11


# With `make_table`, a net of these options takes every path that a trained model's can.
FULL = {
    "feature_sizes": [3, 2],
    "match_stems": True,
    "value_kinds": 1,
    "copy_spans": True,
    "allow_empty": True,
    "follow_paths": True,
}


def make_net(**options):
    torch.manual_seed(0)
    sizes = {"width": 8, "pair_width": 4, "steps": 2, "follow_matches": True, **options}
    return RecurrentRelationNet(WORDS, [END, SEPARATOR, YES, 3], **sizes).double().eval()


def make_batch(lengths):
    """Stories of these many sentences, in known and unseen words."""
    generator = torch.Generator().manual_seed(1)
    texts = torch.randint(1, WORDS + 2, (len(lengths), 1 + max(lengths), 5), generator=generator)
    texts[texts >= WORDS] += UNSEEN - WORDS
    words = torch.randint(1, 6, (*texts.shape[:2], 1), generator=generator)
    is_real = torch.arange(texts.shape[1]) <= torch.tensor(lengths)[:, None]
    texts *= (torch.arange(5) < words) & is_real[..., None]
    return texts[:, 1:], texts[:, 0]


def make_table():
    """Row i is word i. Each two share a stem, 5 is never matched, and 2, 3, 6 and 7 are values."""
    rows = [
        (word, (word + 1) // 2, word != 5, (word & 2) // 2 * (1 + word % 2), word, word % 3, 1)
        for word in range(1, UNSEEN + 2)
    ]
    return torch.tensor([(0,) * len(rows[0]), *rows])


def answers(count):
    return torch.tensor([[YES, SEPARATOR, 3, END]] * count)


def with_gradients(output, inputs):
    direction = torch.linspace(-1, 1, output.numel(), dtype=output.dtype).view(output.shape)
    return output, torch.autograd.grad((output * direction).sum(), inputs)
