"""Program graphs and their file formats."""
