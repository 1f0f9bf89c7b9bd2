"""Small tools that know nothing of the forest: checks, atomic files, grids and scatter."""
