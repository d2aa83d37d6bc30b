"""Species names, search, and what species sound like."""
