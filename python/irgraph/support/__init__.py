"""What every layer needs: errors, files, the toolchain, and processes with their limits."""
