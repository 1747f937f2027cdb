"""`irgraph tune`: times each loop's best plans on the user's own input."""
