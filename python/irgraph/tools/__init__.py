"""What works on source beside the compiler. No compile imports it."""
