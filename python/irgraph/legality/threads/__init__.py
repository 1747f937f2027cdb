"""What the verdict of `passes/Legality` allows a `Threads` plan beyond sharing out the loop."""
