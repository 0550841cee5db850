"""From data to a stored version, and the gate that decides whether it goes live."""
