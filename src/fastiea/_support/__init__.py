"""What the rest shares: argument checks, memory, threads, files and progress."""
