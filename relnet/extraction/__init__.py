"""Filling in a table for new stories: a row for each, and a column for each of a model's fields."""
