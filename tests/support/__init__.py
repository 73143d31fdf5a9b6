"""Helpers and sample data that the tests share."""
