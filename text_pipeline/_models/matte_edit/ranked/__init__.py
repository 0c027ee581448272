"""The searches fast and careful: many fills from few passes, ranked by a fitted model."""
