"""The TorchServe handler, its supervisor and their metrics."""
