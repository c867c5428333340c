"""Ready-made compositions of the layers, beside their numeric twins."""
