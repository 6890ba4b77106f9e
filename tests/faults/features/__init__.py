"""A file for each feature: the load that uses it, and the record that holds it to its promises."""
