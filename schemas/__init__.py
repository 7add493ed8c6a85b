"""What valid looks like: manifests, records, frames and prepared data sets."""
