"""The `relnet` command and the batch jobs behind it."""
