"""Between source tokens and the network of `models.transformer`: coding, running and decoding."""
