"""Random array programs, as text that NumPy and Phalanx both run.

A program has one statement a line, and calls functions through `xp`. A name's letter says what it holds:

    a   a new array of whole numbers, small enough that every order of evaluation gives the same result
    v   a view of another name
    r   a rounded result, which is compared with extended precision and never used as an operand

`data(seed, shape, dtype)` makes an input, `stored` the same one pending in a file, and
`positions(seed, shape, extent, dtype)` an index array. `check(name)` compares.
"""
