"""`relnet.networks.recurrent` for one example, in numba. Each file has the name of its original.

Only `relnet.networks.recurrent.compiled.build` imports these modules, in a process of its own.
"""
