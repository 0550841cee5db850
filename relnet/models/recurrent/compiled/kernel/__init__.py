"""`relnet.models.recurrent` for one example, in numba. Each file has the name of its original.

Only `relnet.models.recurrent.compiled.build` imports these modules, in a process of its own.
"""
