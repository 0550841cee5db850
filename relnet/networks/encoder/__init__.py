"""The pretrained encoder that a network can read words through."""
