"""What MO3TR and TransT both take from DETR (Carion et al. 2020): attention, positions and boxes.

Boxes in this package are (centre x, centre y, width, height) as fractions of the image.
"""
