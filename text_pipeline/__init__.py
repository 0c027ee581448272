"""Label-free style transfer for text, on the MATTE in `identify`. No commands yet."""
