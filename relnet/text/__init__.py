"""From text to sentences, tokens, names and an index of them. It knows no model."""
