"""Statistics on plain arrays and frames."""
