"""Running a rule's SQL, which is not trusted, on a story."""
