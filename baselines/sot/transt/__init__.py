"""TransT (Chen et al., CVPR 2021), and TransT with the InT circuit (Linsley et al. 2021).

Inside the network a box is (centre x, centre y, width, height) as fractions of its crop, and a map is
(batch, rows, columns, channels).
"""
