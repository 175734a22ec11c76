"""Closed partial orders, and how far a sequence has got through an order or a pattern."""
