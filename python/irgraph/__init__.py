"""Program graphs, learned models and the pcc compiler driver."""
