"""The weekly summary that each manager gets."""
