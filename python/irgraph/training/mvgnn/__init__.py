"""Training data, training and scores of MV-GNN."""
