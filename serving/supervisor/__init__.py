"""What runs beside TorchServe. It alone talks to the store, and it never imports torch."""
