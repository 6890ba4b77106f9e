"""Finished records leave their tables for one archive table. Each app names its kinds in its `archiving` module."""
