"""Scores, the reasons for doubt that lower them, and thresholds on them."""
