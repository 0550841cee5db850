"""The page of `relnet ui`."""
