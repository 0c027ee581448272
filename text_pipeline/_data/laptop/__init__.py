"""The small corpus, published outputs and categories that `fetch --laptop` builds."""
