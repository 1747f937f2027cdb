"""MV-GNN (Chen et al., IPDPSW 2022): whether a loop is parallel, from two views of its PEG."""
