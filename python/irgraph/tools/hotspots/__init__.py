"""`irgraph hotspots`: where one run of an ordinary build spends its time, loop by loop."""
