"""Execute and resume a study."""
