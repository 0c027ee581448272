"""The commands. Each imports PyTorch only after its arguments are read, so --help is quick."""
