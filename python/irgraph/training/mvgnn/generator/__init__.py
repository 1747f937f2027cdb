"""Random C programs whose loops get their labels from their own profiles."""
