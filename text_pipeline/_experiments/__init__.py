"""The tables and figures of the MATTE paper, measured again."""
