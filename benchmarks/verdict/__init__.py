"""How often the verdict on a fit is wrong, and the limits that it goes by."""
