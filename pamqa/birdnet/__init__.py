"""BirdNET v2.4: its files, a fast way to run it, and its range filter."""
