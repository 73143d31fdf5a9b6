"""Clone detection: from an index of fragments to a report of clone groups."""
