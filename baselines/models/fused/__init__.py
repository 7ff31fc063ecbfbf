"""The small recurrent networks on a CPU: a whole video in one compiled loop, which stays in the cache.

Each equals its network's `step`, which remains the definition. Importing a module here imports numba.
"""
