"""What is typical of each place."""
