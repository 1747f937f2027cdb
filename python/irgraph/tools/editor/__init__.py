"""The language server behind `irgraph lsp`."""
