"""Polynomials that stand in for slow library functions in compiled cells, highest power first."""

LOG1P = (0.010485533, -0.054174052, 0.133349796, -0.225006098, 0.327936926, -0.499423261, 0.999978515)
"""log(1 + u) on [0, 1], without the constant term. The error is under 1e-6."""
EXP2 = (0.001321870, 0.009671744, 0.055508935, 0.240222373, 0.693146855, 1.0)
"""2 to the power u on [-0.5, 0.5]. The relative error is under 2e-7."""
