"""From text to sentences and tokens, and the choice of the sentences to read."""
