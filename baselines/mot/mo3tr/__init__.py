"""MO3TR (Zhu et al., arXiv 2103.14829): end-to-end tracking with temporal and spatial transformers.

Boxes in this package are (centre x, centre y, width, height) as fractions of the frame.
"""
