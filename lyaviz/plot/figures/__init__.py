"""What is drawn: each figure, defined once as a `Chart`."""
