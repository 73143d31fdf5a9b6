"""Token provenance: which tokens a change added, and which clones are therefore new."""
