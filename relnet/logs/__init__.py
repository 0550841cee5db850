"""Any log as one table, `entries`. `table` loads it, and `querying` and `summary` ask it."""
