"""Command-line and file helpers. They live in the lowest layer so that every layer shares them."""
