"""Tables and figures that compare systems: those of the two papers, measured again, and yours."""
