"""C that the printer of any kind of plan may need: pieces of the source, values and guards."""
