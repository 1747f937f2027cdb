"""One source file from its loops to its threaded object. `pipeline` lists the stages."""
