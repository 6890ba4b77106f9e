from contextlib import contextmanager

from django.db import connection


@contextmanager
def counted_steps():
    """Gives a list that grows with the work that SQLite does. Unlike time, that is the same on every run."""
    taken = []
    connection.connection.set_progress_handler(lambda: taken.append(1), 10)
    try:
        yield taken
    finally:
        connection.connection.set_progress_handler(None, 0)
