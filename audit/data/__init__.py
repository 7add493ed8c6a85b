"""Raw files to canonical tables, splits and encoded arrays."""
