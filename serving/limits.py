"""What one request may ask of a server.

`relnet.text.query` has the limits on text that hold outside the server too.
"""

from relnet.text.excerpt import Excerpt
from serving.errors import TooLarge

MAX_WORDS_READ = 20_000  # In the model's window: at the widest, 200 sentences of 100 words.
MAX_QUESTIONS = 1_000  # In one request, over all its entries.
MAX_SECONDS = 10  # Estimated, for all of a request's questions. One alone is never refused.
MAX_REPLY_BYTES = 6 * 2**20  # TorchServe restarts a worker that sends it over 6.25 MiB.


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


def check_reply_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise TooLarge(
            f"the reply would be over {MAX_REPLY_BYTES // 2**20} MiB, which is the limit; send "
            "fewer questions or shorter sentences"
        )
