"""The networks, and what turns text into their inputs and their outputs into answers."""
