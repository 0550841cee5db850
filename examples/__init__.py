"""Short programs that the docs refer to."""
