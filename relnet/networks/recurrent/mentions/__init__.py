"""Finding where a story mentions a value that it does not spell as the answer does."""
