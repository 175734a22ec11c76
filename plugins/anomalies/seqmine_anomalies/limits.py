"""The stated limits. The command's help reads them, so this module imports nothing."""

MAX_K = 30
MAX_PATHS = 10_000_000
