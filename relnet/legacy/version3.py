"""Where version 3 of the tokeniser differs from today's: only a short flag keeps its one dash."""

import re

from relnet.text import words
from relnet.text.memo import WordMemo

# Text without a match has the same tokens in both versions.
MAY_DIFFER = re.compile(r"-(?<![a-zA-Z0-9]-)[^\s\d-]")
CHUNK_SPANS = WordMemo(words.span_finder(words.MARKED_VALUES))
