"""The ranker's data set, its training and its scores."""
