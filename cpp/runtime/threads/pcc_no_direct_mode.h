// ccache always runs the preprocessor for a source that includes a file with __TIME__ in it.
