"""Exploring a log on the page, and making its rules by clicking."""
