"""How large a table may be. docs/table-files.md states the same figures."""

from core.errors import TooLarge

MB = 1024 * 1024

MAX_FILE_BYTES = 100 * MB
MAX_UNPACKED_BYTES = 300 * MB
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 50_000_000
MAX_CELL_LENGTH = 32_767  # What Excel allows.
MAX_ROW_LENGTH = 1_000_000

# A workbook is loaded as a full grid, empty cells included, so it has tighter limits than text.
MAX_SHEET_CELLS = 10_000_000
MAX_WORKBOOK_MEMORY = 1024 * MB
MAX_WORKBOOK_SECONDS = 120


def too_large(what: str, limit: str, code: str) -> TooLarge:
    return TooLarge(f"{what} is over the limit of {limit}.", code=code)
