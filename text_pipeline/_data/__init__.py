"""Text files, corpora and tokens. Nothing here imports PyTorch."""
