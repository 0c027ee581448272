"""What all four packages share: errors, flags, logging, files, folders and registries.

It lives in the lowest layer so that every layer can reach it, and imports nothing of theirs.
"""
