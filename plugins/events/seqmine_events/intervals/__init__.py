"""Frequent arrangements of intervals under Allen's relations."""
