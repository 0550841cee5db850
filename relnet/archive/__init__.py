"""The archive format: one trained model as a file. Nothing here imports torch."""
