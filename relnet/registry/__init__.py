"""Archives, their migrations, and the store that keeps each task's versions."""
