"""Choosing the sentences of a long story that the recurrent network reads."""
