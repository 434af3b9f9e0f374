class UsageError(Exception):
    """Something the user can put right. It is shown as a sentence, with no traceback."""
