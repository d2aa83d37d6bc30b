"""Readers and writers of files: one shared table reader, and one module per format."""
