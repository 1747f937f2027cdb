"""Building data sets, training and scoring."""
