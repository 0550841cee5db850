"""Scoring models on labelled data, comparing them, and choosing what to label."""
