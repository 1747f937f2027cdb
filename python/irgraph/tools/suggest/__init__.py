"""Source-level models: advice on code that need not compile. A build never uses them."""
