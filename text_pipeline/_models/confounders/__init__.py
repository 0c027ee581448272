"""Style transfer with confounders (Shen, Barzilay and Jaakkola)."""
