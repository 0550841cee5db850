"""What only earlier archives need. Their models must answer as ever, so nothing here changes."""
