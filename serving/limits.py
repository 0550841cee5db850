"""What one request may ask of a server, and the estimate of its cost by which it is scheduled.

`relnet.text.query` has the limits on text that hold outside the server too.
"""

from relnet.models.answerer import Answerer
from relnet.text.selection import Excerpt
from serving.errors import TooLarge

MAX_WORDS_READ = 20_000  # In the model's window: at the widest, 200 sentences of 100 words.
MAX_QUESTIONS = 1_000  # In one request, over all its entries.
MAX_SECONDS = 10  # Estimated, for all of a request's questions. One alone is never refused.
MAX_REPLY_BYTES = 6 * 2**20  # TorchServe restarts a worker that sends it over 6.25 MiB.

# The default model's times on one core, in seconds. Only their order of magnitude matters.
_QUESTION, _PAIR, _WORD = 1e-4, 5e-7, 3e-6
_MATCH = 5e-8  # For each word and sentence, since a word may be in every one.
_EXPLAIN_PASSES = 12


def check_excerpt(excerpt: Excerpt) -> None:
    if (words := sum(len(sentence.words) for sentence in excerpt.sentences)) > MAX_WORDS_READ:
        raise TooLarge(
            f"the {len(excerpt.indices)} sentences that the model reads have {words:,} words; "
            f"the limit is {MAX_WORDS_READ:,}, so send fewer or shorter sentences"
        )


def check_question_count(count: int) -> None:
    if count > MAX_QUESTIONS:
        raise TooLarge(
            f"the request has {count:,} questions; the limit is {MAX_QUESTIONS:,}, so split it"
        )


def check_cost(seconds: float, questions: int) -> None:
    """Check the estimate for a request's first questions, before the rest are read."""
    if questions > 1 and seconds > MAX_SECONDS:
        raise TooLarge(
            f"the request's first {questions:,} questions are over an estimated {MAX_SECONDS} s "
            "of work, which is the limit; send fewer at a time"
        )


def estimated_seconds(excerpt: Excerpt, model: Answerer, *, explain: bool) -> float:
    """Estimate the time that answering adds to a batch."""
    lengths = [len(text.words) for text in excerpt.texts]
    nodes, words = len(lengths), sum(lengths)
    one_pass = _QUESTION + _PAIR * nodes**2 + (_WORD + _MATCH * nodes) * words
    encoding = model.encoder.seconds_per_word * words if model.encoder else 0
    return encoding + one_pass * (_EXPLAIN_PASSES if explain else 1)
