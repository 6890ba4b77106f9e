"""Exporting and erasing one person. Each app describes what it holds in its `personal_data` module."""
