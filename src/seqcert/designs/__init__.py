"""What each kind of dependence means for n rows.

Only here and in `dependence/` are the kinds told apart. A file that lists a `Design` in
`DESIGNS` adds a kind.
"""
