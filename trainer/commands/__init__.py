"""One file for each command. Each imports torch only when it runs, so `--help` is quick."""
