"""One file per format of true τ. Each has `read(stream, source)`, which gives `Found`."""
