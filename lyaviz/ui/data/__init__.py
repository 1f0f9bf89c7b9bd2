"""What the apps look at: datasets, and cached results on them. Nothing here is a widget."""
