"""Where stories come from: bAbI files, their download, and a built-in generator."""
