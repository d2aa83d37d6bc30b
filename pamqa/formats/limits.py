"""How large a table may be. docs/formats.md states the same figures."""

FILE_BYTES = 8 * 10**9  # Also after a .gz is unpacked.
WORKBOOK_BYTES = 300 * 10**6  # Unpacked. A sheet cannot be read in parts.
WORKBOOK_CELLS = 20_000_000
LINE_CHARACTERS = 1_000_000
COLUMNS = 1_000
LINES_ABOVE_HEADER = 100
TAG_ROWS = 20_000_000
ROWS = 5_000_000  # For tables that are returned whole.
REFUSED_ROWS = 100_000
JSON_BYTES = 100 * 10**6  # It cannot be read in parts either.
FILES = 200_000  # In a folder or a zip.
ZIP_EXPANSION = 200  # Times the zip's own size. Tables pack to between a fifth and a fiftieth.
ZIP_BYTES_UNCHECKED = 50 * 10**6  # Below this, any expansion is harmless.
