"""Where stories come from: files in three formats, bAbI's download, and a generator."""
