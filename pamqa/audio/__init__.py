"""Finding recordings, reading their sound and metadata, and making spectrograms and clips of them."""
