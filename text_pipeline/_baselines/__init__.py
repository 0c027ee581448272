"""The networks of other people's methods. `_experiments/systems` makes them rows of a table."""
