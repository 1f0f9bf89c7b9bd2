"""Read and write files."""

from lyaviz.io.sightlines import holds_sightlines, read_sightlines, write_sightlines

__all__ = ["holds_sightlines", "read_sightlines", "write_sightlines"]
