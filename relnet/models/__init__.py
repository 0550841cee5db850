"""The interface of whatever answers questions, and a folder for each model."""
