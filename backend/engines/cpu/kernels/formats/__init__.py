"""The kernels of each weight format.

Each format is compiled apart and called by address, so a first load waits only for those of its model.
`format_kernels` says what a format provides, `table` lists them, and other kernels go through `dispatch`.
"""
