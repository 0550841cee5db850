"""What runs inside TorchServe's worker processes, called by `serving.handler`."""
