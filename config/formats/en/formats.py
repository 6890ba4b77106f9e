"""How pages write dates. Every time names its zone, as operators and recipients are often in different ones."""

DATE_FORMAT = "j M Y"
DATETIME_FORMAT = "j M Y, H:i T"
TIME_FORMAT = "H:i"
