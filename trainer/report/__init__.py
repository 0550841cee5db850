"""`evaluate --report`: one HTML page that says how far to trust each model."""
