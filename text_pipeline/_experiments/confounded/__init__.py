"""What the experiments with confounders share."""
