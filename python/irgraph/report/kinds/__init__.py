"""For each kind of plan, what the report says of the loops that it covers."""
