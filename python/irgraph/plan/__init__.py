"""The legal ways to run a loop nest, and the policies that choose among them."""
