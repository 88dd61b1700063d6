"""One search: its rounds, its history, its saves and its taste."""
