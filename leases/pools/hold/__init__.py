"""`duebell hold`, which runs a command under a lease. It is a client of the API, and imports nothing of Django."""
