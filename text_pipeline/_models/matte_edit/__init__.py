"""matte-edit: a MATTE on frozen pretrained backbones, which rewrites only a few spans."""
