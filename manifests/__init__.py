"""The protocol as data: data sets, studies and the published tables."""
