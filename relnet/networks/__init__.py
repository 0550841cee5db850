"""The Relation Networks and their training. Only this folder imports torch."""
