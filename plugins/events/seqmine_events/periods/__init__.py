"""Events, and groups of events, that recur with a period."""
