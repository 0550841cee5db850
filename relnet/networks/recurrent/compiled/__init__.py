"""The default network as machine code, for answering on a CPU. The torch model is its reference."""
