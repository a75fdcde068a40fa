"""The arithmetics that enclose what a net can compute: intervals and affine forms."""
